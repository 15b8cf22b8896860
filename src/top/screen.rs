//! Where the parts go: on a terminal's screen, or one after the other as text.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Stylize;
use ratatui::text::{Line, Span, Text};
use ratatui::widgets::{StatefulWidget, TableState, Widget};

use super::{Update, widgets};
use crate::model::AppId;
use crate::report::text::printable;

const SNAPSHOT_WIDTH: u16 = 100;
const SNAPSHOT_KERNELS: usize = 5;
/// Of a snapshot's parts, whatever an exporter sends.
const MOST_ROWS: usize = 1000;
const MOST_VERDICT_ROWS: usize = 4;
/// Kernels' rows that the chart of frames leaves them, with their heading.
const LEAST_KERNEL_ROWS: usize = 4;
const MOST_CHART_ROWS: usize = 9;

pub struct Screen {
    pub update: Update,
    /// Why `update` is old, if it is.
    pub trouble: Option<String>,
    pub paused: bool,
    /// By name, since programs change places.
    pub chosen: Option<AppId>,
}

impl Screen {
    pub fn choose(&mut self, step: isize) {
        let programs = &self.update.status.programs;
        let next = programs.get(self.chosen_index().saturating_add_signed(step)).or(programs.last());
        self.chosen = next.map(|program| program.id());
    }

    fn chosen_index(&self) -> usize {
        self.update.status.programs.iter().position(|program| Some(program.id()) == self.chosen).unwrap_or(0)
    }

    fn footer(&self) -> Line<'static> {
        let programs = self.update.status.programs.len();
        match &self.trouble {
            _ if self.paused => " Paused. p resumes, q quits ".reversed().into(),
            Some(trouble) => printable(trouble).white().on_red().bold().into(),
            None if programs < 2 => "q quit   p pause".dim().into(),
            None => format!("q quit   p pause   ↑↓ program {} of {programs}", self.chosen_index() + 1).dim().into(),
        }
    }
}

/// Takes rows from the top of `area`, as far as it has them.
fn take(area: &mut Rect, rows: usize) -> Rect {
    let taken = Rect { height: rows.min(area.height.into()) as u16, ..*area };
    (area.y, area.height) = (taken.bottom(), area.height - taken.height);
    taken
}

impl Widget for &Screen {
    fn render(self, mut footer: Rect, buffer: &mut Buffer) {
        let (status, width, height) = (&self.update.status, footer.width, usize::from(footer.height));
        let area = &mut take(&mut footer, height.saturating_sub(1));
        self.footer().render(footer, buffer);
        widgets::title(&self.update).render(take(area, 1), buffer);
        let program = status.programs.get(self.chosen_index());
        let devices = status.devices.len().min(if program.is_some() { height / 4 } else { height.saturating_sub(7) });
        Widget::render(widgets::devices(status, devices), take(area, 1 + devices), buffer);
        Text::from(widgets::conditions(status, width)).render(take(area, 3), buffer);
        let Some(program) = program else { return widgets::no_programs().render(*area, buffer) };

        let rows = (status.programs.len() + usize::from(status.programs_left_out > 0)).min(height / 6);
        let mut state = TableState::new().with_selected(self.chosen_index());
        StatefulWidget::render(widgets::programs(status), take(area, 1 + rows), buffer, &mut state);
        let verdict = widgets::verdict(program, width);
        let rows = verdict.len().min(MOST_VERDICT_ROWS);
        take(area, usize::from(usize::from(area.height) > rows + LEAST_KERNEL_ROWS));
        Text::from(verdict).render(take(area, rows), buffer);
        let room = usize::from(area.height);
        let for_kernels = if program.kernels.is_empty() {
            0
        } else {
            (1 + program.kernels.len()).min(LEAST_KERNEL_ROWS.max(room / 2))
        };
        let chart = room.saturating_sub(for_kernels).min(MOST_CHART_ROWS);
        if chart > 1 && !program.recent_seconds.is_empty() {
            widgets::frames(program, width).render(take(area, chart), buffer);
        }
        if for_kernels > 0 {
            Widget::render(widgets::kernels(program), *area, buffer);
        }
    }
}

/// Every device and every program, with no escape codes.
pub fn snapshot(update: &Update) -> String {
    let status = &update.status;
    let mut out = plain(widgets::title(update), 1);
    out += &plain(widgets::devices(status, MOST_ROWS), 1 + status.devices.len());
    out += &plain(Text::from(widgets::conditions(status, SNAPSHOT_WIDTH)), 3);
    if status.programs.is_empty() {
        return out + &plain(widgets::no_programs(), 1);
    }
    out += &plain(widgets::programs(status), 1 + status.programs.len() + usize::from(status.programs_left_out > 0));
    for program in status.programs.iter().take(MOST_ROWS) {
        let verdict = widgets::verdict(program, SNAPSHOT_WIDTH);
        let rows = verdict.len();
        out = out + "\n" + &plain(Text::from(verdict), rows);
        if !program.kernels.is_empty() {
            out += &plain(widgets::kernels(program), 1 + program.kernels.len().min(SNAPSHOT_KERNELS));
        }
    }
    out
}

fn plain(widget: impl Widget, rows: usize) -> String {
    let mut buffer = Buffer::empty(Rect::new(0, 0, SNAPSHOT_WIDTH, rows.min(MOST_ROWS) as u16));
    widget.render(buffer.area, &mut buffer);
    let mut out = String::new();
    for row in buffer.content.chunks(SNAPSHOT_WIDTH.into()) {
        let (mut line, mut column) = (String::new(), 0);
        while let Some(cell) = row.get(column) {
            line += cell.symbol();
            // A wide character covers the next cell.
            column += Span::from(cell.symbol()).width().max(1);
        }
        out = out + line.trim_end() + "\n";
    }
    out
}
