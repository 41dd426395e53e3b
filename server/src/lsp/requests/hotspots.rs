//! `looplens/hotspots`: the survey as a short tree, and as a few words for a status bar.

use looplens_jobs::survey::Survey;
use looplens_profile::ItemKind;
use looplens_report::profile::{BestPlace, NextStep, ProfileItem, ProfileView};

use crate::lsp::convert;
use crate::lsp::present::times;
use crate::lsp::protocol::{Hotspot, HotspotKind, Hotspots};
use crate::lsp::session::Session;

/// The report has the rest.
const GROUP_LENGTH: usize = 20;
const SMALLEST_PERCENT: f64 = 0.1;

pub fn hotspots(session: &Session, survey: &Survey) -> Hotspots {
    let view = ProfileView::of(&session.reporter, survey);
    let hottest = |kind| {
        let items = view.items.iter().filter(|item| item.kind == kind);
        let items = items.filter(|item| item.time.total_percent >= SMALLEST_PERCENT);
        items.take(GROUP_LENGTH).map(|item| of_item(session, item)).collect()
    };
    let groups: [(&str, Vec<Hotspot>); 3] = [
        ("Best places", view.places.iter().map(|place| of_place(session, &view, place)).collect()),
        ("Loops", hottest(ItemKind::Loop)),
        ("Functions", hottest(ItemKind::Function)),
    ];
    let groups = groups.into_iter().filter(|(_, children)| !children.is_empty());
    Hotspots {
        status: status(&view),
        summary: summary(&view),
        stale: view.stale,
        groups: groups
            .map(|(label, children)| Hotspot {
                label: label.into(),
                children,
                ..Default::default()
            })
            .collect(),
    }
}

fn status(view: &ProfileView) -> String {
    let best = view.places.first().map(|place| &view.items[place.item]);
    let loop_share =
        best.map(|item| format!(" · {:.0}% in {}", item.time.total_percent, name(item)));
    let stale = if view.stale { " (stale)" } else { "" };
    format!("{}{}{stale}", times::run_time(view), loop_share.unwrap_or_default())
}

fn summary(view: &ProfileView) -> String {
    let mut parts = vec![view.run.command.clone(), times::run_time(view)];
    parts.extend(view.run.failure.clone());
    parts.extend(view.stale.then(|| "edited since".into()));
    parts.join(" · ")
}

/// A loop goes by the function that holds it.
fn name(item: &ProfileItem) -> &str {
    item.function.as_ref().unwrap_or(&item.name)
}

fn of_place(session: &Session, view: &ProfileView, place: &BestPlace) -> Hotspot {
    let notes = std::iter::once(&place.advice).chain(&place.library_note).map(|text| Hotspot {
        kind: HotspotKind::Note,
        label: text.clone(),
        tooltip: text.clone(),
        ..Default::default()
    });
    let hotspot = of_item(session, &view.items[place.item]);
    Hotspot {
        tooltip: format!("{}\n{}", hotspot.tooltip, place.advice),
        fixable: place.action == NextStep::Parallelize,
        children: notes.collect(),
        ..hotspot
    }
}

fn of_item(session: &Session, item: &ProfileItem) -> Hotspot {
    let time = item.time;
    let place = item.location.as_ref().map(|location| {
        format!("{}:{}", location.file.file_name().unwrap_or_default().display(), location.line)
    });
    let shares = format!("{:.1}% total, {:.1}% self", time.total_percent, time.self_percent);
    let tooltip = [Some(item.name.clone()), Some(shares), item.summary.clone()];
    Hotspot {
        kind: if item.kind == ItemKind::Loop { HotspotKind::Loop } else { HotspotKind::Function },
        label: format!("{:.1}%{} {}", time.total_percent, times::stale_mark(time), name(item)),
        description: place.unwrap_or_default(),
        tooltip: tooltip.into_iter().flatten().collect::<Vec<_>>().join("\n"),
        verdict: item.verdict,
        location: item.location.as_ref().and_then(|location| convert::location(session, location)),
        ..Default::default()
    }
}
