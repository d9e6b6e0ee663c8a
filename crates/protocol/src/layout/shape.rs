//! The standard ways to divide a tab among its panes.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::tree::{Axis, NEGLIGIBLE, Node, Place, Side};

const MAIN_SHARE: f64 = 0.6;

/// A standard way to divide a tab. The panes keep their order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shape {
    /// Equal panes, side by side.
    Columns,
    /// Equal panes, one above the other.
    Rows,
    /// One large pane on this side, and the others in a line beside it.
    Main(Side),
    /// Equal rows, with about as many panes in each as there are rows.
    Tiled,
}

impl Shape {
    /// Each shape with its name, and with tmux's name for it.
    pub const ALL: [(Self, &str, &str); 7] = [
        (Self::Columns, "columns", "even-horizontal"),
        (Self::Rows, "rows", "even-vertical"),
        (Self::Main(Side::Up), "main-top", "main-horizontal"),
        (Self::Main(Side::Left), "main-left", "main-vertical"),
        (Self::Tiled, "tiled", "tiled"),
        (Self::Main(Side::Down), "main-bottom", "main-horizontal-mirrored"),
        (Self::Main(Side::Right), "main-right", "main-vertical-mirrored"),
    ];

    /// Returns the next of the first five shapes that would change `root`, if any would.
    pub fn after(root: &Node) -> Option<Self> {
        let is_same = |(one, other): (&(&str, Place), (&str, Place))| {
            let is_near = |side| (one.1.edge(side) - other.1.edge(side)).abs() < NEGLIGIBLE;
            [Side::Left, Side::Right, Side::Up, Side::Down].into_iter().all(is_near)
        };
        let places = root.places();
        let has = |shape: &Self| places.iter().zip(shape.of(root).places()).all(is_same);
        let shapes = Self::ALL[..5].iter().map(|(shape, ..)| *shape);
        let present = shapes.clone().position(|shape| has(&shape)).unwrap_or(0);
        shapes.cycle().skip(present).take(5).find(|shape| !has(shape))
    }

    /// Returns the panes of `root` in this shape.
    pub(super) fn of(self, root: &Node) -> Node {
        let panes: Vec<_> =
            root.targets().into_iter().map(|target| Node::Pane(target.to_owned())).collect();
        match self {
            _ if panes.len() == 1 => root.clone(),
            Self::Columns => line(Axis::Width, &panes),
            Self::Rows => line(Axis::Height, &panes),
            Self::Tiled => {
                let rows = panes.chunks((panes.len() - 1).isqrt() + 1);
                line(Axis::Height, &rows.map(|row| line(Axis::Width, row)).collect::<Vec<_>>())
            }
            Self::Main(side) => {
                let across = if side.axis() == Axis::Width { Axis::Height } else { Axis::Width };
                let (count, share) = match side.is_start() {
                    true => (1, MAIN_SHARE),
                    false => (panes.len() - 1, 1.0 - MAIN_SHARE),
                };
                let halves = [&panes[..count], &panes[count..]].map(|half| line(across, half));
                Node::Split { axis: side.axis(), share, halves: Box::new(halves) }
            }
        }
    }
}

/// Gives one or more parts equal room along an axis.
fn line(axis: Axis, parts: &[Node]) -> Node {
    if let [only] = parts {
        return only.clone();
    }
    let (first, second) = parts.split_at(parts.len() / 2);
    let share = first.len() as f64 / parts.len() as f64;
    Node::Split { axis, share, halves: Box::new([line(axis, first), line(axis, second)]) }
}

impl FromStr for Shape {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let wanted = text.trim().to_lowercase().replace(['_', ' '], "-");
        let found = Self::ALL.iter().find(|(_, own, tmuxs)| [*own, *tmuxs].contains(&&*wanted));
        found.map(|(shape, ..)| *shape).ok_or_else(|| {
            let names = Self::ALL.map(|(_, name, _)| name).join(", ");
            format!("{text:?} is not a known shape; choose from {names}")
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn columns(count: usize) -> Node {
        line(Axis::Width, &(0..count).map(|n| Node::Pane(n.to_string())).collect::<Vec<_>>())
    }

    #[test]
    fn every_shape_keeps_the_order_of_any_number_of_panes() {
        for root in (1..=32).map(columns) {
            for (shape, ..) in Shape::ALL {
                assert_eq!(shape.of(&root).targets(), root.targets());
            }
        }
    }

    #[test]
    fn the_next_shape_always_differs_and_comes_round_again() {
        assert_eq!(Shape::after(&columns(1)), None);
        for (count, steps) in [(2, 4), (3, 5), (9, 5)] {
            let next = |root: &Node| Some(Shape::after(root)?.of(root));
            let mut shapes = std::iter::successors(next(&columns(count)), next).take(9);
            assert_eq!(shapes.position(|root| root == columns(count)), Some(steps - 1));
        }
    }
}
