//! The epics, in four lanes, and the chosen one in full below them.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ttypool_protocol::EpicId;
use ttypool_protocol::agent::Status;
use ttypool_protocol::layout::Side;
use ttypool_protocol::plan::{Card, EpicItem, Lane};

use super::{Contents, pages};
use crate::canvas::{Canvas, ClickTarget, below, row, span};
use crate::commands::Action;
use crate::draw::describe;
use crate::overlays::{Event, Pointer};
use crate::settings::Settings;

const HEADINGS: [&str; 4] = ["Open", "Assigned", "In progress", "Completed"];
const CARD_ROWS: usize = 4;
/// In a narrower window, only the lane of the chosen epic is shown.
const MIN_LANE_COLUMNS: u16 = 18;

#[derive(Default)]
pub struct Lanes {
    /// The chosen epic's id, so that the choice follows the epic from lane to lane.
    chosen: EpicId,
}

/// Returns the indices into `epics` for each lane.
fn sorted(epics: &[EpicItem]) -> [Vec<usize>; 4] {
    Lane::ALL.map(|lane| (0..epics.len()).filter(|at| epics[*at].epic.status == lane).collect())
}

impl Lanes {
    /// Returns the chosen epic's lane and row.
    fn position(&self, epics: &[EpicItem], lanes: &[Vec<usize>; 4]) -> Option<(usize, usize)> {
        let own = |lane: usize| {
            Some((lane, lanes[lane].iter().position(|at| epics[*at].epic.id == self.chosen)?))
        };
        (0..4)
            .find_map(own)
            .or(lanes.iter().position(|lane| !lane.is_empty()).map(|lane| (lane, 0)))
    }

    pub fn chosen<'a>(&self, epics: &'a [EpicItem]) -> Option<&'a EpicItem> {
        let lanes = sorted(epics);
        self.position(epics, &lanes).map(|(lane, row)| &epics[lanes[lane][row]])
    }

    pub fn choose(&mut self, id: EpicId) {
        self.chosen = id;
    }

    /// Handles the events that move the choice, and returns any other.
    pub fn navigate(&mut self, event: Event, epics: &[EpicItem]) -> Option<Event> {
        let lanes = sorted(epics);
        let Some((lane, row)) = self.position(epics, &lanes) else { return Some(event) };
        let is_filled = |other: &usize| !lanes[*other].is_empty();
        let (lane, step) = match event {
            Event::Action(Action::Go(Side::Left)) => {
                ((0..lane).rfind(is_filled).unwrap_or(lane), 0)
            }
            Event::Action(Action::Go(Side::Right)) => {
                ((lane + 1..4).find(is_filled).unwrap_or(lane), 0)
            }
            Event::Action(Action::Go(side)) => (lane, if side == Side::Up { -1 } else { 1 }),
            Event::Action(Action::PageUp) => (lane, -5),
            Event::Action(Action::PageDown) => (lane, 5),
            Event::Mouse(Pointer::Wheel(lines), _) => (lane, lines.signum() as isize),
            Event::Click(index) => {
                self.chosen.clone_from(&epics.get(index)?.epic.id);
                return None;
            }
            other => return Some(other),
        };
        let row = row.saturating_add_signed(step).min(lanes[lane].len() - 1);
        self.chosen.clone_from(&epics[lanes[lane][row]].epic.id);
        None
    }

    pub fn draw(
        &mut self,
        canvas: &mut Canvas,
        area: Rect,
        Contents { epics, cards, .. }: &Contents,
        settings: &Settings,
    ) {
        let lanes = sorted(epics);
        let theme = &settings.theme;
        let position = self.position(epics, &lanes);
        let (upper, lower) = pages::split(canvas, area, settings);
        let width = area.width / 4;
        let own_lane = position.map_or(0, |(lane, _)| lane);
        let card_of = |item: &EpicItem| {
            cards.iter().find(|card| card.target.is_some() && card.target == item.target)
        };
        for (lane, members) in lanes.iter().enumerate() {
            let column =
                Rect { x: upper.x + width * lane as u16, width: width.saturating_sub(1), ..upper };
            let heading = if lane == own_lane { theme.accent } else { Style::new().bold() };
            canvas.text(
                column,
                [span(HEADINGS[lane], heading), span(&format!(" {}", members.len()), theme.faint)],
            );
            let column = match width >= MIN_LANE_COLUMNS {
                true => Rect { width: column.width - 1, ..column },
                false if lane == own_lane => upper,
                false => continue,
            };
            canvas.fill(row(column, 1), settings.glyphs.border.horizontal_top, theme.border);
            let room = below(column, 2);
            let chosen =
                position.filter(|(chosen_lane, _)| *chosen_lane == lane).map(|(_, row)| row);
            let fitting = ((usize::from(room.height) + 1) / CARD_ROWS).max(1);
            let first = (chosen.unwrap_or(0) + 1).saturating_sub(fitting);
            let hidden = members.len().saturating_sub(first + fitting);
            let more = (hidden > 0).then(|| span(&format!(" ↓ {hidden} more "), theme.faint));
            canvas.text(row(column, 1), more);
            for (place, at) in members.iter().enumerate().skip(first).take(fitting) {
                let rest = below(room, (place - first) * CARD_ROWS);
                let card = Rect { height: rest.height.min(CARD_ROWS as u16 - 1), ..rest };
                draw_card(canvas, card, &epics[*at], card_of(&epics[*at]), settings);
                canvas.click_targets.push((card, ClickTarget::Row(*at)));
                if chosen == Some(place) {
                    canvas.highlight(row(card, 0), theme.selected);
                }
            }
        }
        match self.chosen(epics) {
            Some(item) => {
                self.chosen.clone_from(&item.epic.id);
                draw_details(canvas, lower, item, card_of(item), settings);
            }
            None => pages::paragraph(canvas, lower, "This project has no epics yet.", theme.faint),
        }
    }
}

fn draw_card(
    canvas: &mut Canvas,
    area: Rect,
    item: &EpicItem,
    session: Option<&Card>,
    settings: &Settings,
) {
    let epic = &item.epic;
    let theme = &settings.theme;
    canvas.text(row(area, 0), [span(&epic.title, Style::new().bold())]);
    let owner = session.map(|card| &card.engine).or(epic.owner.as_ref());
    canvas.text(
        row(area, 1),
        [
            span(&epic.id, theme.faint),
            "  ".into(),
            span(owner.map_or("", String::as_str), theme.ai),
        ],
    );
    let pull_request = item.pull_request.as_ref().map(|own| describe::pull_request(own, theme));
    let (now, style) = match (&item.activity, &epic.landed_commit, &epic.branch) {
        (Some(activity), ..) if item.stuck => (activity.as_str(), theme.failed),
        _ if let Some(shown) = &pull_request
            && epic.status == Lane::Completed
            && (!item.is_unlanded
                || item.pull_request.as_ref().is_some_and(|own| own.is_open())) =>
        {
            (&*shown.content, shown.style)
        }
        _ if item.is_unlanded => ("not landed", theme.accent),
        (Some(activity), ..)
            if session.is_some_and(|card| card.status == Some(Status::NeedsInput)) =>
        {
            (activity.as_str(), theme.waiting)
        }
        (Some(activity), ..) => (activity.as_str(), Style::new()),
        (_, Some(_), _) => ("landed", theme.faint),
        (_, _, branch) => (branch.as_deref().unwrap_or_default(), theme.faint),
    };
    let progress = match session {
        Some(card) if epic.status == Lane::InProgress => card.progress(),
        _ => String::new(),
    };
    canvas.text_and(row(area, 2), [span(now, style)], vec![span(&progress, theme.faint)]);
}

fn draw_details(
    canvas: &mut Canvas,
    area: Rect,
    item: &EpicItem,
    session: Option<&Card>,
    settings: &Settings,
) {
    let epic = &item.epic;
    let theme = &settings.theme;
    canvas.text(area, [span(&epic.title, Style::new().bold())]);
    let joined = |parts: Vec<String>| (!parts.is_empty()).then(|| parts.join(", "));
    let facts = [
        ("Now", item.activity.clone()),
        ("Owner", epic.owner.clone()),
        ("After", joined(item.dependencies.iter().map(ToString::to_string).collect())),
        (
            "Tries",
            joined(
                item.tries.iter().map(|own| format!("{}: {}", own.name, own.activity)).collect(),
            ),
        ),
        (
            "Pull",
            item.pull_request.as_ref().map(|own| {
                format!("{}  {}", own.in_words(), own.problem.as_ref().unwrap_or(&own.url))
            }),
        ),
        ("Check", epic.check.clone()),
        ("Branch", epic.branch.clone()),
        (
            "Report",
            epic.summary
                .clone()
                .or(session.map(|card| card.summary.clone()))
                .filter(|text| !text.is_empty()),
        ),
    ];
    let mut rest = below(area, 1);
    for (name, value) in facts.iter().filter_map(|(name, value)| Some((name, value.as_ref()?))) {
        canvas.text(rest, [span(&format!("{name:8}"), theme.faint), span(value, Style::new())]);
        rest = below(rest, 1);
    }
    pages::paragraph(canvas, below(rest, 1), &epic.body, Style::new());
}
