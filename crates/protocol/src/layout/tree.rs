//! The splits of one tab. Lengths are shares of the tab, so they suit a window of any size.

use serde::{Deserialize, Serialize};

/// The smallest share that either half of a split may have.
const MIN_SHARE: f64 = 0.05;
/// Two edges that are closer than this are the same edge.
pub(super) const NEGLIGIBLE: f64 = 1e-6;

/// A direction in which a pane is measured or divided.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Axis {
    /// From left to right.
    Width,
    /// From top to bottom.
    Height,
}

/// One of a pane's four edges, or the direction toward it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    /// The left edge.
    Left,
    /// The right edge.
    Right,
    /// The top edge.
    Up,
    /// The bottom edge.
    Down,
}

impl Side {
    /// Returns the axis along which this edge moves.
    pub fn axis(self) -> Axis {
        if matches!(self, Self::Left | Self::Right) { Axis::Width } else { Axis::Height }
    }

    /// Returns whether this is the left or the top.
    pub fn is_start(self) -> bool {
        matches!(self, Self::Left | Self::Up)
    }

    /// Returns the side that faces this one.
    #[must_use]
    pub fn opposite(self) -> Self {
        match self {
            Self::Left => Self::Right,
            Self::Right => Self::Left,
            Self::Up => Self::Down,
            Self::Down => Self::Up,
        }
    }
}

/// A rectangle within a tab. Each number is a share of the tab, from 0 to 1.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Place {
    /// The distance from the tab's left edge.
    pub left: f64,
    /// The distance from the tab's top edge.
    pub top: f64,
    /// The share of the tab's width.
    pub width: f64,
    /// The share of the tab's height.
    pub height: f64,
}

impl Place {
    /// The whole tab.
    pub const WHOLE: Self = Self { left: 0.0, top: 0.0, width: 1.0, height: 1.0 };

    /// Returns its start and its length along an axis.
    fn span(self, axis: Axis) -> (f64, f64) {
        if axis == Axis::Width { (self.left, self.width) } else { (self.top, self.height) }
    }

    /// Returns the distance of one edge from the tab's left or top.
    pub fn edge(self, side: Side) -> f64 {
        let (start, length) = self.span(side.axis());
        if side.is_start() { start } else { start + length }
    }

    fn divided(self, axis: Axis, share: f64) -> [Self; 2] {
        let (start, length) = self.span(axis);
        let spans = [(start, length * share), (start + length * share, length * (1.0 - share))];
        spans.map(|(start, length)| match axis {
            Axis::Width => Self { left: start, width: length, ..self },
            Axis::Height => Self { top: start, height: length, ..self },
        })
    }
}

/// A part of a tab: one pane, or two smaller parts.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Node {
    /// A pane, with the target of its terminal.
    Pane(String),
    /// Two parts, side by side or one above the other.
    Split {
        /// The axis that is divided.
        axis: Axis,
        /// The first half's share of the room.
        share: f64,
        /// The left and the right half, or the upper and the lower.
        halves: Box<[Self; 2]>,
    },
}

fn clamp_share(share: f64) -> f64 {
    if share.is_nan() { 0.5 } else { share.clamp(MIN_SHARE, 1.0 - MIN_SHARE) }
}

impl Node {
    /// Returns whether a terminal has its pane in this part.
    pub fn holds(&self, target: &str) -> bool {
        self.find(target).is_some()
    }

    pub(super) fn find(&self, target: &str) -> Option<&str> {
        match self {
            Self::Pane(own) => (own == target).then_some(own),
            Self::Split { halves, .. } => halves.iter().find_map(|half| half.find(target)),
        }
    }

    /// Returns each pane's terminal and place, starting from the left and the top.
    pub fn places(&self) -> Vec<(&str, Place)> {
        let mut found = Vec::new();
        let mut left = vec![(self, Place::WHOLE)];
        while let Some((node, place)) = left.pop() {
            match node {
                Self::Pane(target) => found.push((target.as_str(), place)),
                Self::Split { axis, share, halves } => {
                    left.extend(halves.iter().zip(place.divided(*axis, *share)).rev());
                }
            }
        }
        found
    }

    /// Returns the place of a terminal's pane.
    pub fn place_of(&self, target: &str) -> Option<Place> {
        self.places().into_iter().find(|(own, _)| *own == target).map(|(_, place)| place)
    }

    /// Returns the pane that shares the most of that edge with `target`. Of equals, the first wins.
    pub fn neighbour(&self, target: &str, side: Side) -> Option<&str> {
        let own = self.place_of(target)?;
        let along = if side.axis() == Axis::Width { Axis::Height } else { Axis::Width };
        let shared = |place: Place| {
            let (start, length) = place.span(along);
            let (own_start, own_length) = own.span(along);
            (((start + length).min(own_start + own_length) - start.max(own_start)) * 1e4) as i32
        };
        let touches =
            |place: Place| (place.edge(side.opposite()) - own.edge(side)).abs() < NEGLIGIBLE;
        let touching = self.places().into_iter().filter(|(_, place)| touches(*place));
        touching.rev().max_by_key(|(_, place)| shared(*place)).map(|(target, _)| target)
    }

    /// Returns each pane's terminal, starting from the left and the top.
    pub fn targets(&self) -> Vec<&str> {
        self.places().into_iter().map(|(target, _)| target).collect()
    }

    pub(super) fn targets_mut(&mut self) -> Vec<&mut String> {
        match self {
            Self::Pane(target) => vec![target],
            Self::Split { halves, .. } => halves.iter_mut().flat_map(Self::targets_mut).collect(),
        }
    }

    /// Returns the pane at the top left.
    pub(super) fn first_pane(&self) -> &str {
        match self {
            Self::Pane(target) => target,
            Self::Split { halves, .. } => halves[0].first_pane(),
        }
    }

    pub(super) fn pane_mut(&mut self, target: &str) -> Option<&mut Self> {
        match self {
            Self::Pane(own) => (own == target).then_some(self),
            Self::Split { halves, .. } => halves.iter_mut().find_map(|half| half.pane_mut(target)),
        }
    }

    /// Divides this part, and gives `share` of its room to a new pane for `target`.
    pub(super) fn split(&mut self, target: &str, side: Side, share: f64) {
        let old = self.clone();
        let new = Self::Pane(target.to_owned());
        let (halves, share) =
            if side.is_start() { ([new, old], share) } else { ([old, new], 1.0 - share) };
        *self =
            Self::Split { axis: side.axis(), share: clamp_share(share), halves: Box::new(halves) };
    }

    /// Removes a pane, and gives its room to the other half. A tab's only pane is not removed, and
    /// gives false.
    pub(super) fn remove(&mut self, target: &str) -> bool {
        let Self::Split { halves, .. } = self else { return false };
        match halves.iter().position(|half| matches!(half, Self::Pane(own) if own == target)) {
            Some(index) => {
                *self = halves[1 - index].clone();
                true
            }
            None => halves.iter_mut().any(|half| half.remove(target)),
        }
    }

    /// Sets the share of the innermost split along the axis for which `decide` returns one, and
    /// returns whether there was such a split. `decide` gets the split's start and length, and
    /// whether `target` is in its first half.
    pub(super) fn adjust(
        &mut self,
        place: Place,
        target: &str,
        along: Axis,
        decide: &impl Fn((f64, f64), bool) -> Option<f64>,
    ) -> bool {
        let Self::Split { axis, share, halves } = self else { return false };
        let index = usize::from(!halves[0].holds(target));
        if halves[index].adjust(place.divided(*axis, *share)[index], target, along, decide) {
            return true;
        }
        let decided = if *axis == along { decide(place.span(along), index == 0) } else { None };
        *share = decided.map_or(*share, clamp_share);
        decided.is_some()
    }

    /// Returns how many panes stand side by side along an axis.
    fn breadth(&self, along: Axis) -> f64 {
        match self {
            Self::Pane(_) => 1.0,
            Self::Split { axis, halves, .. } => {
                let [first, second] = halves.each_ref().map(|half| half.breadth(along));
                if *axis == along { first + second } else { first.max(second) }
            }
        }
    }

    pub(super) fn even_out(&mut self) {
        if let Self::Split { axis, share, halves } = self {
            let [first, second] = halves.each_ref().map(|half| half.breadth(*axis));
            *share = first / (first + second);
            halves.iter_mut().for_each(Self::even_out);
        }
    }

    /// Returns the largest part that holds `target` and only panes that are in `allowed`.
    pub(super) fn part_mut(&mut self, target: &str, allowed: &[String]) -> &mut Self {
        let is_whole =
            self.places().iter().all(|(own, _)| allowed.iter().any(|other| other == own));
        match (is_whole, self) {
            (false, Self::Split { halves, .. }) => {
                halves[usize::from(!halves[0].holds(target))].part_mut(target, allowed)
            }
            (_, whole) => whole,
        }
    }
}
