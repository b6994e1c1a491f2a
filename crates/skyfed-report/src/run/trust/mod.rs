//! Attackers against the defence: who is distrusted, and what got through.

mod headline;
mod reputations;
mod score;

use skyfed_io::run_folder::{Run, Summary, TrustSummary};

pub use headline::trust_in_words;
pub(super) use score::Score;

use crate::figure::{Axis, Datum, Figure, Kind, Style};
use crate::numbers::grouped;
use crate::page::{Panel, Section};

const HONEST: Style = Style::nth(0);
const ATTACKERS: Style = Style::nth(1);
const MOST_NAMED: usize = 10;
const MOST_NAME_CHARACTERS: usize = 40;

/// None for a run with neither attackers nor reputations.
pub(super) fn sections(run: &Run, summary: &Summary) -> Vec<Section> {
    let tiles = headline::tiles(summary);
    let Some(trust) = summary.trust.as_ref().filter(|_| !tiles.is_empty()) else {
        return Vec::new();
    };
    let (score, attacked) = (Score::of(&run.uploads), trust.attackers > 0);
    let panels = [
        run.uploads
            .iter()
            .any(|row| row.reputation.is_some())
            .then(|| reputations::panel(&run.uploads)),
        summary.keeps_reputations.then(|| distrust_panel(&score, attacked)),
        attacked.then(|| poison_panel(&score)),
        trust.backdoor_success.map(|_| backdoor_panel(run)),
    ];
    vec![
        Section::Tiles("Trust", tiles),
        Section::Figures("", panels.into_iter().flatten().collect()),
    ]
}

fn by_round(title: &str, y: Axis) -> Figure {
    Figure::new(title, Axis::count("Round").including(0.0), y.including(0.0))
}

fn line(score: &Score, value: impl Fn(&TrustSummary) -> Option<f64>) -> Vec<Datum> {
    let datum = |(round, so_far): &(u32, _)| Some(Datum::new((*round).into(), value(so_far)?));
    score.rounds.iter().filter_map(datum).collect()
}

fn distrust_panel(score: &Score, attacked: bool) -> Panel {
    let percent =
        |share: fn(&TrustSummary) -> Option<f64>| line(score, |at| Some(100.0 * share(at)?));
    let mut figure = by_round("Distrusted vehicles", Axis::new("Share of those heard", "%")).with(
        "Honest shut out",
        Kind::Line,
        HONEST,
        percent(TrustSummary::shut_out_share),
    );
    if attacked {
        let caught = percent(TrustSummary::caught_share);
        figure = figure.with("Attackers caught", Kind::Line, ATTACKERS, caught);
    }
    let mut note = "Each vehicle counts by its reputation when it was last selected, which may \
                    have moved by the end of the run."
        .to_owned();
    if !score.shut_out.is_empty() {
        note += &format!(" Honest, but distrusted then: {}.", listed(&score.shut_out));
    }
    Panel::new("distrusted-by-round", &figure, &note)
}

fn listed(vehicles: &[&str]) -> String {
    let quoted = |name: &&str| match name.char_indices().nth(MOST_NAME_CHARACTERS) {
        Some((cut, _)) => format!("“{}…”", &name[..cut]),
        None => format!("“{name}”"),
    };
    let named = vehicles.iter().take(MOST_NAMED).map(quoted).collect::<Vec<_>>().join(", ");
    match vehicles.len().saturating_sub(MOST_NAMED) {
        0 => named,
        more => format!("{named} and {} more", grouped(more as u64)),
    }
}

fn poison_panel(score: &Score) -> Panel {
    let figure = by_round("Poisoned updates", Axis::count("Poisoned updates so far"))
        .line("Delivered", line(score, |at| Some(at.poisoned_delivered as f64)))
        .line("Accepted", line(score, |at| Some(at.poisoned_accepted as f64)));
    let note = "An accepted update passed any screen; a robust aggregation rule may still give it \
                little weight.";
    Panel::new("poisoned-by-round", &figure, note)
}

fn backdoor_panel(run: &Run) -> Panel {
    let evaluated = (run.rounds.iter())
        .filter_map(|row| Some(Datum::new(row.round.into(), 100.0 * row.backdoor_success?)));
    let figure =
        by_round("Backdoor success", Axis::new("Backdoor success", "%")).line("", evaluated);
    let note =
        "The share of other classes’ test images that the trigger turns into the target class.";
    Panel::new("backdoor-by-round", &figure, note)
}
