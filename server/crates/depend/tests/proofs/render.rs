//! Findings as short lines, made of the names of variants and of the user's own names.

use std::fmt::Debug;

use looplens_depend::{
    Claim, Condition, Finding, Legality, NamedMemory, Offload, Plan, Race, Reason, Reordering,
    Term, Tested, TimeTiling, Unproved, Vectors,
};

pub fn list(items: impl IntoIterator<Item = String>) -> String {
    Vec::from_iter(items).join("; ")
}

pub fn finding(finding: &Finding) -> String {
    let reasons = finding.reasons.iter().map(reason);
    list(
        [variant(&finding.verdict())]
            .into_iter()
            .chain(reasons)
            .chain(finding.plan.as_ref().map(plan)),
    )
}

pub fn reason(reason: &Reason) -> String {
    match reason {
        Reason::Effect(effect, _) => variant(effect),
        Reason::UnknownIndex { write, why, .. } => {
            format!("UnknownIndex {} {why:?}", write.variable)
        }
        Reason::Carried(carried) => {
            let it = &carried.dependence;
            let distance =
                carried.distance.map(|distance| format!(" by {distance}")).unwrap_or_default();
            let miss = carried
                .near_miss
                .as_ref()
                .map(|it| format!(" {}", variant(it)))
                .unwrap_or_default();
            format!("{:?} {} -> {}{distance}{miss}", it.kind, it.source.text, it.sink.text)
        }
        _ => {
            variant(reason) + &reason.variable().map(|name| format!(" {name}")).unwrap_or_default()
        }
    }
}

pub fn races(races: &[Race]) -> String {
    let cure = |race: &Race| if race.missing_clause().is_some() { " needs a clause" } else { "" };
    list(races.iter().map(|race| variant(&race.cause) + cure(race)))
}

pub fn proof<T>(proof: &Option<Legality<T>>, render: impl Fn(&T) -> String) -> String {
    match proof.as_ref().expect("all proofs are asked for") {
        Ok(proof) => render(proof),
        Err(Unproved::Reason(why)) => reason(why),
        Err(why) => variant(why),
    }
}

pub fn vectors(vectors: &Vectors) -> String {
    list(vectors.safelen.map(|it| format!("safelen {it}")).into_iter().chain([plan(&vectors.plan)]))
}

pub fn reordering(proof: &Reordering) -> String {
    let triangle = proof.triangle.iter().map(variant);
    let accumulators = proof.accumulators.iter().map(|_| "accumulator".to_owned());
    let band = [format!("{} loops", proof.band.len())];
    list(band.into_iter().chain(triangle).chain(accumulators).chain([plan(&proof.plan)]))
}

pub fn time_tiling(proof: &TimeTiling) -> String {
    let swap = proof.swap.iter().map(|swap| format!("swaps {}", swap.names.join(" ")));
    list([format!("skew {:?}", proof.skew)].into_iter().chain(swap).chain([plan(&proof.plan)]))
}

pub fn offload(proof: &Offload) -> String {
    let mappings = proof.mappings.iter().map(|it| {
        let (to, from) =
            (if it.is_read { "to" } else { "" }, if it.is_written { "from" } else { "" });
        let section =
            it.section.as_ref().map(|(first, count)| format!("[{}:{}]", term(first), term(count)));
        format!("{to}{from} {}{}", term(&it.array), section.unwrap_or_default())
    });
    let region = proof.region.map(|_| "region".to_owned());
    list(region.into_iter().chain(mappings).chain([plan(&proof.plan)]))
}

fn plan(plan: &Plan) -> String {
    let privates = plan.privates.iter().map(|it| {
        let (first, last) =
            (if it.copy_in { "first" } else { "" }, if it.copy_out { "last" } else { "" });
        format!("{first}{last}private {}", it.mention.name)
    });
    let inductions = plan
        .inductions
        .iter()
        .map(|it| format!("induction {} by {}", it.mention.name, term(&it.step)));
    let reductions = plan
        .reductions
        .iter()
        .map(|it| format!("{:?} into {} {}", it.op, variant(&it.target), it.name));
    let conditions = plan.conditions.iter().map(condition);
    let safety = variant(&plan.risks(Tested::Guards).safety());
    list(privates.chain(inductions).chain(reductions).chain(conditions).chain([safety]))
}

fn condition(condition: &Condition) -> String {
    let memory = |memory: &NamedMemory| match memory {
        NamedMemory::Array(name) => name.to_string(),
        NamedMemory::Rows(name) => format!("{name}[]"),
    };
    let claim = match &condition.claim {
        Claim::Disjoint(a, b) => format!("Disjoint {} {}", memory(a), memory(b)),
        Claim::AtMost(small, large) => format!("{} <= {}", term(small), term(large)),
        other => variant(other),
    };
    format!("{} {claim}", if condition.guards.is_some() { "tests" } else { "assumes" })
}

fn term(whole: &Term) -> String {
    match whole {
        Term::Int(value) => value.to_string(),
        Term::Variable(_, name) => name.to_string(),
        other => variant(other),
    }
}

/// The name of an enum's variant.
fn variant(value: &impl Debug) -> String {
    format!("{value:?}").chars().take_while(char::is_ascii_alphabetic).collect()
}
