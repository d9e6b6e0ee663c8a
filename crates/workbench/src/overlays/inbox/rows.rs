//! The inbox's list. New rows come at its end, and none ever leaves it.

use std::collections::{HashMap, HashSet};

use ratatui::layout::Rect;
use ratatui::style::Style;
use ttypool_protocol::agent::Question;
use ttypool_protocol::ops::{InboxItem, Need, Tile};

use super::Shown;
use crate::canvas::{Canvas, span};
use crate::draw::describe;
use crate::pool::{Pool, question};
use crate::settings::Settings;

/// Each row's terminal, by its lasting target, or its epic.
#[derive(Default)]
pub struct Rows(Vec<String>);

#[derive(Clone, Copy)]
pub enum Entry<'a> {
    /// A terminal that needs the person, or did so earlier.
    Terminal(&'a Tile),
    /// An epic that was given up, and has no terminal.
    Epic(&'a InboxItem),
    /// A terminal that has been removed, or an epic that has been dismissed.
    Gone,
}

impl Rows {
    /// Adds what has come to need the person, and gives each row as it is now.
    pub fn update<'a>(&mut self, pool: &'a Pool) -> Vec<Entry<'a>> {
        let terminals =
            pool.needing_attention().into_iter().chain(pool.put_off()).map(Tile::lasting_target);
        let known: HashSet<_> = self.0.iter().cloned().collect();
        let epics = pool.given_up.iter().map(|epic| epic.target.clone());
        self.0.extend(terminals.chain(epics).filter(|target| !known.contains(target)));
        let terminals =
            pool.tiles.values().map(|tile| (tile.lasting_target(), Entry::Terminal(tile)));
        let epics = pool.given_up.iter().map(|epic| (epic.target.clone(), Entry::Epic(epic)));
        let present: HashMap<_, _> = terminals.chain(epics).collect();
        self.0.iter().map(|target| present.get(target).copied().unwrap_or(Entry::Gone)).collect()
    }
}

impl<'a> Entry<'a> {
    pub fn question(self) -> Option<&'a Question> {
        match self {
            Self::Terminal(tile) => question(tile),
            Self::Epic(_) | Self::Gone => None,
        }
    }

    pub(super) fn shown(self) -> Option<Shown> {
        match self {
            Self::Terminal(tile) => Some(Shown {
                target: tile.lasting_target(),
                item_id: question(tile).map(|asked| asked.id.to_string()).or(tile.item_id.clone()),
                request_count: tile.request_count,
            }),
            Self::Epic(epic) => Some(Shown {
                target: epic.target.clone(),
                item_id: Some(epic.id.clone()),
                request_count: 0,
            }),
            Self::Gone => None,
        }
    }

    pub fn draw(self, canvas: &mut Canvas, area: Rect, settings: &Settings) {
        let theme = &settings.theme;
        let (name, words, since) = match self {
            Self::Terminal(tile) => {
                let label = describe::status_label(tile, settings);
                let name_style = if tile.need.is_some() { Style::new() } else { theme.faint };
                let mut name = vec![span(label.mark, label.style), " ".into()];
                name.extend(describe::name(tile, name_style, settings));
                name.push(span(&format!("  {}", tile.project), theme.faint));
                name.extend(
                    describe::doing(tile).map(|doing| span(&format!(" · {doing}"), theme.faint)),
                );
                let words = match (tile.need, tile.outcome, &tile.reason) {
                    (None, ..) => span(&label.words, theme.faint),
                    _ if tile.alert.is_some() || tile.put_off_until.is_some() => {
                        span(&label.words, label.style)
                    }
                    (Some(Need::Idle), ..) if tile.item.agent.is_none() => {
                        span("finished", label.style)
                    }
                    (Some(Need::Idle), ..) => span("finished its turn", label.style),
                    (Some(Need::Failed), None, Some(_)) if tile.item.agent.is_none() => {
                        span("failed", theme.failed)
                    }
                    (Some(Need::Failed), None, Some(_)) => {
                        span("its epic was given up", theme.failed)
                    }
                    _ => span(&label.words, label.style),
                };
                (name, words, tile.since)
            }
            Self::Epic(epic) => {
                let name = vec![
                    span(settings.glyphs.failed, theme.failed),
                    " ".into(),
                    span(&epic.target, Style::new()),
                ];
                (name, span("given up", theme.failed), epic.since)
            }
            Self::Gone => {
                canvas.text(area, [span("  (gone)", theme.faint)]);
                return;
            }
        };
        let age = format!(" {:>4}", describe::time_since(since, canvas));
        canvas.text_and(area, name, vec![words, span(&age, theme.faint)]);
    }
}
