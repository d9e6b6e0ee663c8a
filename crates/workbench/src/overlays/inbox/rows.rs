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

/// Each row's terminal, by its lasting target, or the target of its item.
#[derive(Default)]
pub struct Rows(Vec<String>);

#[derive(Clone, Copy)]
pub enum Entry<'a> {
    /// A terminal that needs the person, or did so earlier.
    Terminal(&'a Tile),
    /// An epic or a worktree that needs the person, and has no terminal to stand for it.
    Work(&'a InboxItem),
    /// A terminal that has been removed, or work that no longer waits.
    Gone,
}

impl Rows {
    /// Adds what has come to need the person, and gives each row as it is now.
    pub fn update<'a>(&mut self, pool: &'a Pool) -> Vec<Entry<'a>> {
        let terminals =
            pool.needing_attention().into_iter().chain(pool.put_off()).map(Tile::lasting_target);
        let known: HashSet<_> = self.0.iter().cloned().collect();
        let items = pool.given_up.iter().map(|item| item.target.clone());
        self.0.extend(terminals.chain(items).filter(|target| !known.contains(target)));
        let terminals =
            pool.tiles.values().map(|tile| (tile.lasting_target(), Entry::Terminal(tile)));
        let items = pool.given_up.iter().map(|item| (item.target.clone(), Entry::Work(item)));
        let present: HashMap<_, _> = terminals.chain(items).collect();
        self.0.iter().map(|target| present.get(target).copied().unwrap_or(Entry::Gone)).collect()
    }
}

impl<'a> Entry<'a> {
    pub fn question(self) -> Option<&'a Question> {
        match self {
            Self::Terminal(tile) => question(tile),
            Self::Work(_) | Self::Gone => None,
        }
    }

    pub(super) fn shown(self) -> Option<Shown> {
        match self {
            Self::Terminal(tile) => Some(Shown {
                target: tile.lasting_target(),
                item_id: question(tile).map(|asked| asked.id.to_string()).or(tile.item_id.clone()),
                request_count: tile.request_count,
            }),
            Self::Work(item) => Some(Shown {
                target: item.target.clone(),
                item_id: Some(item.id.clone()),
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
            Self::Work(item) => {
                let (mark, style) = match item.status {
                    Need::Idle => (settings.glyphs.idle, theme.accent),
                    _ => (settings.glyphs.failed, theme.failed),
                };
                let name = vec![span(mark, style), " ".into(), span(&item.target, Style::new())];
                let words = item.work.as_ref().map_or("given up", |work| work.cause.as_news());
                (name, span(words, style), item.since)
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
