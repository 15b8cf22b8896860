//! Another program took a share of the device.

use crate::explain::attribute::suspect::Suspect;
use crate::explain::attribute::{Comparison, Side};
use crate::explain::{Cause, Evidence, Shape, Shift, hardware};
use crate::model::AppId;
use crate::timeline::Track;

/// Of the device's time. Drivers' load figures and sampled kernel times disagree by less.
const LEAST_RISE: f64 = 0.07;
const LEAST_FOREIGN_LOAD: f64 = 0.08;
/// An app with a smaller share was not using the device.
const ABSENT_SHARE: f64 = 0.02;

pub fn find(comparison: &Comparison, id: &str, load: Option<Shift>) -> Option<Suspect> {
    let evidence = other_app(comparison, id).or_else(|| foreign_load(comparison, id, load?))?;
    Some(Suspect::new(Cause::DeviceContention, id, evidence))
}

fn other_app(comparison: &Comparison, id: &str) -> Option<Evidence> {
    let is_own = |app: &AppId| hardware::is_own_app(comparison.program, app);
    let by_app = comparison.join.history.app_shares();
    let others = by_app.iter().filter(|(app, device, _)| *device == id && !is_own(app));
    let others = others.map(|(app, _, track)| (app, comparison.of(|side| share(track, side))));
    // An app that was there all along may be this program under another name, unless its own is listed too.
    let own_is_listed = by_app.iter().any(|(app, ..)| is_own(app));
    let rivals =
        others.filter(|(_, share)| share.rise() >= LEAST_RISE && (own_is_listed || share.before < ABSENT_SHARE));
    let (app, share) = rivals.max_by(|a, b| a.1.rise().total_cmp(&b.1.rise()))?;
    Some(Evidence::OtherAppOnDevice { app: app.to_string(), device: hardware::component(comparison.join, id), share })
}

/// An app uses nothing while it is not listed.
fn share(track: &Track, side: &Side) -> f64 {
    let steps = side.spans.iter().flat_map(|&span| track.steps(span));
    steps.map(|(part, value)| part.seconds() * value / side.elapsed()).fold(0.0, |sum, part| sum + part)
}

fn foreign_load(comparison: &Comparison, id: &str, load: Shift) -> Option<Evidence> {
    let own = comparison.of(|side| {
        let operations = comparison.program.operations().iter().zip(&side.operations);
        let on_it = operations.filter(|(operation, _)| *operation.name().device == *id);
        on_it.map(|(_, used)| used.share).sum::<f64>()
    });
    // The load is read too seldom to fall with a spike, so there a fall in the program's own share shows nothing.
    let own_rise = if comparison.shape == Shape::Spikes { own.rise().max(0.0) } else { own.rise() };
    (own.before > 0.0 && load.rise() - own_rise >= LEAST_RISE && load.after - own.after >= LEAST_FOREIGN_LOAD)
        .then(|| Evidence::DeviceLoad { device: hardware::component(comparison.join, id), load, own_share: own })
}
