//! The splits of one tab. Lengths are shares of the tab, so they suit a window of any size.

use serde::{Deserialize, Serialize};

const MIN_SHARE: f64 = 0.05;
const NEGLIGIBLE: f64 = 1e-6;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Axis {
    Width,
    Height,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    Left,
    Right,
    Up,
    Down,
}

impl Side {
    pub fn axis(self) -> Axis {
        if matches!(self, Self::Left | Self::Right) { Axis::Width } else { Axis::Height }
    }

    pub fn is_start(self) -> bool {
        matches!(self, Self::Left | Self::Up)
    }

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

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub left: f64,
    pub top: f64,
    pub width: f64,
    pub height: f64,
}

impl Place {
    pub const WHOLE: Self = Self { left: 0.0, top: 0.0, width: 1.0, height: 1.0 };

    /// Its start and length.
    fn span(self, axis: Axis) -> (f64, f64) {
        if axis == Axis::Width { (self.left, self.width) } else { (self.top, self.height) }
    }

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

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Node {
    Pane(String),
    /// `share` is the first half's.
    Split {
        axis: Axis,
        share: f64,
        halves: Box<[Self; 2]>,
    },
}

fn usable(share: f64) -> f64 {
    if share.is_nan() { 0.5 } else { share.clamp(MIN_SHARE, 1.0 - MIN_SHARE) }
}

impl Node {
    pub fn holds(&self, target: &str) -> bool {
        match self {
            Self::Pane(own) => own == target,
            Self::Split { halves, .. } => halves.iter().any(|half| half.holds(target)),
        }
    }

    /// From the left and the top.
    pub fn places(&self) -> Vec<(&str, Place)> {
        let (mut found, mut left) = (Vec::new(), vec![(self, Place::WHOLE)]);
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

    pub fn place_of(&self, target: &str) -> Option<Place> {
        self.places().into_iter().find(|(own, _)| *own == target).map(|(_, place)| place)
    }

    /// The first of the panes that share most of that edge with it.
    pub fn neighbour(&self, target: &str, side: Side) -> Option<&str> {
        let own = self.place_of(target)?;
        let along = if side.axis() == Axis::Width { Axis::Height } else { Axis::Width };
        let shared = |place: Place| {
            let ((start, length), (own_start, own_length)) = (place.span(along), own.span(along));
            (((start + length).min(own_start + own_length) - start.max(own_start)) * 1e4) as i32
        };
        let touches =
            |place: Place| (place.edge(side.opposite()) - own.edge(side)).abs() < NEGLIGIBLE;
        let touching = self.places().into_iter().filter(|(_, place)| touches(*place));
        touching.rev().max_by_key(|(_, place)| shared(*place)).map(|(target, _)| target)
    }

    pub(super) fn pane_mut(&mut self, target: &str) -> Option<&mut Self> {
        match self {
            Self::Pane(own) => (own == target).then_some(self),
            Self::Split { halves, .. } => halves.iter_mut().find_map(|half| half.pane_mut(target)),
        }
    }

    /// `share` of this node's room goes to `target`.
    pub(super) fn split(&mut self, target: &str, side: Side, share: f64) {
        let (old, new) = (self.clone(), Self::Pane(target.to_owned()));
        let (halves, share) =
            if side.is_start() { ([new, old], share) } else { ([old, new], 1.0 - share) };
        *self = Self::Split { axis: side.axis(), share: usable(share), halves: Box::new(halves) };
    }

    /// Gives its room to the other half, and returns a pane of that. The only pane stays.
    pub(super) fn remove(&mut self, target: &str) -> Option<String> {
        let Self::Split { halves, .. } = self else { return None };
        match halves.iter().position(|half| matches!(half, Self::Pane(own) if own == target)) {
            Some(index) => {
                *self = halves[1 - index].clone();
                let places = self.places();
                (if index == 0 { places.first() } else { places.last() })
                    .map(|(heir, _)| (*heir).to_owned())
            }
            None => halves.iter_mut().find_map(|half| half.remove(target)),
        }
    }

    /// Sets the share of the innermost split along `axis` for which `decide` gives one. It gets that
    /// split's start and length, and whether `target` is in the first half.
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
        let decided = decide(place.span(along), index == 0).filter(|_| *axis == along);
        *share = decided.map_or(*share, usable);
        decided.is_some()
    }

    /// How many panes stand side by side along `axis`.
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

    /// The largest part that holds `target` and none but panes that are `fellows`.
    pub(super) fn part_mut(&mut self, target: &str, fellows: &[String]) -> &mut Self {
        let is_whole =
            self.places().iter().all(|(own, _)| fellows.iter().any(|fellow| fellow == own));
        match (is_whole, self) {
            (false, Self::Split { halves, .. }) => {
                halves[usize::from(!halves[0].holds(target))].part_mut(target, fellows)
            }
            (_, whole) => whole,
        }
    }
}
