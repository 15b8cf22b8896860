//! Those who train or serve a model say "step" for what is a frame to others.

use crate::explain::{Evidence, Note, Report};
use crate::timeline::FrameSource;

const WORDS: [(&str, &str); 5] =
    [("frame", "step"), ("frames", "steps"), ("Frame", "Step"), ("Frames", "Steps"), ("fps", "steps/s")];

/// Changes whole words of prose, and so no flag, file or markup.
pub fn in_the_users_words(report: &Report, text: String) -> String {
    if !says_step(report) {
        return text;
    }
    text.split_inclusive([' ', '\n', '>']).map(reworded).collect()
}

fn reworded(piece: &str) -> String {
    let end = piece.find(|each: char| !each.is_alphanumeric() && !"_-".contains(each)).unwrap_or(piece.len());
    let (word, rest) = piece.split_at(end);
    WORDS.iter().find(|(frame, _)| *frame == word).map_or(word, |(_, step)| step).to_owned() + rest
}

fn says_step(report: &Report) -> bool {
    let kernels = report.kernels.iter().flat_map(|kernel| [&kernel.name, &kernel.app]);
    let findings =
        report.slowdowns.iter().map(|each| &each.causes).chain(report.hitches.iter().map(|each| &each.causes));
    let blamed = findings.flatten().flat_map(|finding| &finding.evidence).filter_map(|evidence| match evidence {
        Evidence::OtherAppOnDevice { app: name, .. } | Evidence::Thread { name, .. } => Some(name),
        _ => None,
    });
    let asked_for = report.notes.iter().filter_map(|note| match note {
        Note::FrameKernelNeverLaunched(name) | Note::FrameRangeNeverSeen(name) => Some(name),
        _ => None,
    });
    let would_change = |name: &String| name.split_inclusive([' ', '>']).any(|piece| reworded(piece) != piece);
    let is_cuda = report.kernels.first().is_some_and(|costliest| costliest.api == "cuda");
    !kernels.chain(blamed).chain(asked_for).chain(&report.app).chain([&report.owner.to_string()]).any(would_change)
        && match &report.frames.source {
            Some(FrameSource::Range(prefix)) => {
                let prefix = prefix.to_lowercase();
                !prefix.contains("frame") && (is_cuda || prefix.contains("step"))
            }
            Some(FrameSource::Marks | FrameSource::Present | FrameSource::Log(_)) => false,
            Some(FrameSource::Kernel { .. } | FrameSource::Transfer { .. }) | None => is_cuda,
        }
}
