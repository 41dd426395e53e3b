//! What the user asks of `scale`, checked before anything is built.

use std::path::PathBuf;

use looplens_analysis::Settings;
use looplens_model::{Formula, Sizes};

use super::error::{FEWEST_VALUES, MAX_PARAMETERS, MAX_POINTS, ScaleError};
use crate::run::Job;

const MAX_SIZE: f64 = 1e18;

#[derive(Clone, Debug, Default)]
pub struct ScaleOptions {
    /// `n=200,400,800 m=10,20,40`
    pub sizes: String,
    /// `n=3000`. A parameter that it leaves out takes its largest value.
    pub at: String,
    /// `TERMS`, `FUNCTION=TERMS` or `FILE:LINE=TERMS`.
    pub formulas: Vec<String>,
    /// The machine to predict for, if not this one.
    pub machine: Option<PathBuf>,
    pub threads: Vec<u32>,
    /// How often to time each size.
    pub repeats: Option<u32>,
    /// Use no run of an earlier job.
    pub fresh: bool,
}

/// A parameter's values, the least first, each also as it was typed.
pub(super) struct Parameter {
    pub name: String,
    pub values: Vec<(f64, String)>,
}

/// A value for each parameter.
#[derive(Clone, Default)]
pub(super) struct Point {
    pub sizes: Sizes,
    texts: Vec<(String, String)>,
}

pub(super) struct SizePlan {
    pub parameters: Vec<Parameter>,
    /// Every combination, the largest last.
    pub points: Vec<Point>,
    pub at: Point,
    /// With the place that each is for, if not for the whole program.
    pub formulas: Vec<(Option<String>, Formula)>,
}

impl SizePlan {
    /// `templates` are the words in which sizes may stand.
    pub fn new(options: &ScaleOptions, templates: &[&[String]]) -> Result<Self, ScaleError> {
        let parameters = read_parameters(&options.sizes)?;
        let longest =
            parameters.iter().max_by_key(|it| it.values.len()).ok_or(ScaleError::NoSizes)?;
        let varied = parameters.iter().filter(|it| it.values.len() > 1).chain([longest]);
        if let Some(it) = varied.into_iter().find(|it| it.values.len() < FEWEST_VALUES) {
            return Err(ScaleError::TooFew(it.name.clone(), it.values.len()));
        }
        let combinations =
            parameters.iter().fold(1, |product, it| it.values.len().saturating_mul(product));
        if parameters.iter().filter(|it| it.values.len() > 1).count() > MAX_PARAMETERS
            || combinations > MAX_POINTS
        {
            return Err(ScaleError::TooMany);
        }
        let words = templates.concat();
        let is_used =
            |it: &&Parameter| words.iter().any(|word| word.contains(&format!("{{{}}}", it.name)));
        if let Some(it) = parameters.iter().find(|it| !is_used(it)) {
            return Err(ScaleError::Unused(it.name.clone()));
        }
        let points = parameters.iter().fold(vec![Point::default()], |points, it| {
            points
                .iter()
                .flat_map(|point| it.values.iter().map(|value| point.with(&it.name, value)))
                .collect()
        });
        let mut plan =
            Self { at: points[points.len() - 1].clone(), parameters, points, formulas: Vec::new() };
        plan.aim(&options.at)?;
        plan.formulas = options
            .formulas
            .iter()
            .map(|text| plan.read_formula(text))
            .collect::<Result<_, _>>()?;
        Ok(plan)
    }

    pub fn varied(&self) -> impl Iterator<Item = &Parameter> {
        self.parameters.iter().filter(|it| it.values.len() > 1)
    }

    /// Each parameter at the most that is run or asked for.
    pub fn furthest(&self) -> Point {
        let largest = self.parameters.iter().filter_map(|it| Some((it, it.values.last()?)));
        let beyond_target = largest.filter(|(it, largest)| largest.0 > self.at.sizes[&it.name]);
        beyond_target.fold(self.at.clone(), |point, (it, largest)| point.with(&it.name, largest))
    }

    fn aim(&mut self, text: &str) -> Result<(), ScaleError> {
        for Parameter { name, values } in read_parameters(text)? {
            let [value] = &values[..] else { return Err(ScaleError::SeveralTargets(name)) };
            if self.at.sizes.get(&name) != Some(&value.0) {
                self.require_varied(&name)?;
            }
            self.at = self.at.with(&name, value);
        }
        Ok(())
    }

    fn read_formula(&self, text: &str) -> Result<(Option<String>, Formula), ScaleError> {
        let (place, terms) = text
            .rsplit_once('=')
            .map_or((None, text), |(place, terms)| (Some(place.trim().to_owned()), terms));
        let formula: Formula =
            terms.parse().map_err(|cause| ScaleError::Formula(terms.to_owned(), cause))?;
        formula.names().into_iter().try_for_each(|name| self.require_varied(name))?;
        Ok((place, formula))
    }

    fn require_varied(&self, name: &str) -> Result<(), ScaleError> {
        self.varied()
            .any(|it| it.name == name)
            .then_some(())
            .ok_or_else(|| ScaleError::NotVaried(name.to_owned()))
    }
}

impl Point {
    fn with(&self, name: &str, (value, text): &(f64, String)) -> Self {
        let mut point = self.clone();
        point.sizes.insert(name.to_owned(), *value);
        match point.texts.iter_mut().find(|(known, _)| known == name) {
            Some((_, known)) => known.clone_from(text),
            None => point.texts.push((name.to_owned(), text.clone())),
        }
        point
    }

    /// `n=400 m=20`
    pub fn label(&self) -> String {
        self.texts.iter().map(|(name, text)| format!("{name}={text}")).collect::<Vec<_>>().join(" ")
    }

    fn fill(&self, words: &[String]) -> Vec<String> {
        let filled = |word: &String| {
            self.texts
                .iter()
                .fold(word.clone(), |word, (name, text)| word.replace(&format!("{{{name}}}"), text))
        };
        words.iter().map(filled).collect()
    }

    pub fn job<'a>(&self, template: &Job<'a>) -> Job<'a> {
        template.with_words(self.fill(template.launcher()), self.fill(template.arguments()))
    }

    pub fn settings(&self, template: Settings) -> Settings {
        Settings { cflags: self.fill(&template.cflags), ..template }
    }
}

fn read_parameters(text: &str) -> Result<Vec<Parameter>, ScaleError> {
    let mut parameters: Vec<Parameter> = Vec::new();
    for word in text.split([',', ';', ' ']).filter(|word| !word.is_empty()) {
        let unreadable = || ScaleError::Syntax(word.to_owned());
        let (name, typed) =
            word.split_once('=').map_or((None, word), |(name, typed)| (Some(name), typed));
        if let Some(name) = name {
            let is_name = name.starts_with(|c: char| !c.is_numeric())
                && name.chars().all(|c| c.is_alphanumeric() || c == '_');
            is_name.then_some(()).ok_or_else(unreadable)?;
            if parameters.iter().any(|known| known.name == name) {
                return Err(ScaleError::Repeated(name.to_owned()));
            }
            parameters.push(Parameter { name: name.to_owned(), values: Vec::new() });
        }
        let value =
            typed.parse().ok().filter(|value| (f64::MIN_POSITIVE..=MAX_SIZE).contains(value));
        let (parameter, value) = parameters.last_mut().zip(value).ok_or_else(unreadable)?;
        parameter.values.push((value, typed.to_owned()));
    }
    for Parameter { values, .. } in &mut parameters {
        values.sort_by(|a, b| a.0.total_cmp(&b.0));
        values.dedup_by_key(|(value, _)| *value);
    }
    Ok(parameters)
}
