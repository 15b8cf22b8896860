//! A chart against time: its words as markup, and its numbers for the script to draw.

use maud::{Markup, html};
use serde::Serialize;

use super::pack::Steps;

/// How many colours the style sheet has for series.
pub const COLOURS: usize = 7;

/// What a chart's values are, in their base unit.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    Seconds,
    Hertz,
    Ratio,
    Celsius,
    Cores,
    Watts,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Style {
    /// The mean, in a band from the lowest to the highest.
    Line,
    Dashed,
    /// On top of the stacked layers before it.
    Stacked,
}

#[derive(Serialize)]
pub struct Layer {
    #[serde(skip)]
    pub name: String,
    pub colour: usize,
    pub style: Style,
    /// Several give their mean, and the range that they cover.
    pub tracks: Vec<Steps>,
}

#[derive(Serialize)]
pub struct Chart {
    #[serde(skip)]
    pub title: &'static str,
    pub unit: Unit,
    pub layers: Vec<Layer>,
    /// The one that the others explain.
    pub main: bool,
    /// Seconds to draw the mean over. Samples beat against frames, and this takes the beat out.
    pub smoothing: f64,
    #[serde(skip)]
    pub note: String,
}

impl Chart {
    pub fn new(title: &'static str, unit: Unit, mut layers: Vec<Layer>) -> Self {
        layers.retain(|layer| !layer.tracks.is_empty());
        Self { title, unit, layers, main: false, smoothing: 0.0, note: String::new() }
    }

    pub fn figure(&self) -> Markup {
        html! {
            figure.chart.drawn {
                figcaption {
                    h3 { (self.title) }
                    @for layer in &self.layers {
                        span.key.{ "c" (layer.colour) }.dashed[layer.style == Style::Dashed] { (layer.name) " " b {} }
                    }
                }
                div.plot.main[self.main] role="img" aria-label={ (self.title) " over time" } {}
            }
            @if !self.note.is_empty() { p.note.under { (self.note) } }
        }
    }
}
