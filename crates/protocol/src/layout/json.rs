//! A layout as it is stored and sent. Here each workspace and tab carries its part of the view.

use serde::{Deserialize, Serialize};

use super::shared::{SharedLayout, Tab, Workspace};
use super::tree::Node;
use super::view::View;
use super::{Layout, WindowId};

#[derive(Serialize, Deserialize)]
pub(super) struct LayoutJson {
    revision: u64,
    workspaces: Vec<WorkspaceJson>,
    /// The position of the current workspace.
    active: usize,
    /// [`View::recent`]. Without it, the order follows from each `active` and `focus`.
    #[serde(default)]
    recent: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    popup: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    window: Option<WindowId>,
}

#[derive(Serialize, Deserialize)]
struct WorkspaceJson {
    name: String,
    tabs: Vec<TabJson>,
    /// The position of the current tab.
    active: usize,
    float: Option<String>,
    shows_float: bool,
}

#[derive(Serialize, Deserialize)]
struct TabJson {
    name: String,
    root: Node,
    focus: String,
    is_zoomed: bool,
}

impl From<Layout> for LayoutJson {
    fn from(Layout { revision, shared, view, window }: Layout) -> Self {
        let tab_json = |tab: Tab| {
            let viewed = view.viewed(&tab);
            let focus = viewed.focus.to_owned();
            TabJson { focus, is_zoomed: viewed.is_zoomed, name: tab.name, root: tab.root }
        };
        let workspace_json = |workspace: Workspace| WorkspaceJson {
            active: view.tab_index(&workspace),
            shows_float: workspace.float.iter().any(|float| view.shown_floats.contains(float)),
            name: workspace.name,
            tabs: workspace.tabs.into_iter().map(tab_json).collect(),
            float: workspace.float,
        };
        Self {
            revision,
            active: view.workspace_index(&shared),
            workspaces: shared.workspaces.into_iter().map(workspace_json).collect(),
            recent: view.recent,
            popup: view.popup,
            window,
        }
    }
}

impl From<LayoutJson> for Layout {
    fn from(json: LayoutJson) -> Self {
        let Some(current) = json.workspaces.get(json.active).or(json.workspaces.first()) else {
            return Self { revision: json.revision, ..Self::default() };
        };
        let mut view = View { popup: json.popup, ..View::of_workspace(&current.name) };
        let mut workspaces = Vec::new();
        for workspace in json.workspaces {
            let mut tabs = Vec::new();
            for (index, tab) in workspace.tabs.into_iter().enumerate() {
                view.zoomed.extend(tab.is_zoomed.then(|| tab.focus.clone()));
                let place = if index == workspace.active { 0 } else { view.recent.len() };
                view.recent.insert(place, tab.focus);
                tabs.push(Tab { name: tab.name, root: tab.root });
            }
            if workspace.shows_float {
                view.shown_floats.extend(workspace.float.clone());
            }
            workspaces.push(Workspace { name: workspace.name, tabs, float: workspace.float });
        }
        let shared = SharedLayout { workspaces };
        view.recent.splice(..0, json.recent);
        view.fit_to(&shared);
        Self { revision: json.revision, shared, view, window: json.window }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_layout_with_no_order_of_focus_gives_its_view_and_is_written_back_whole() {
        let stored = concat!(
            r#"{"revision":7,"workspaces":["#,
            r#"{"name":"main","tabs":[],"active":0,"float":"f","shows_float":true},"#,
            r#"{"name":"shop","tabs":[{"name":"","root":"a","focus":"a","is_zoomed":false},"#,
            r#"{"name":"logs","root":{"axis":"width","share":0.5,"halves":["b","c"]},"#,
            r#""focus":"c","is_zoomed":true}],"active":1,"float":"g","shows_float":false}"#,
            r#"],"active":1}"#,
        );
        let layout: Layout = serde_json::from_str(stored).unwrap();
        assert_eq!(layout.view.in_sight(&layout.shared), ["c"]);
        let with_order = stored.replace(r#""active":1}"#, r#""active":1,"recent":["c","a","b"]}"#);
        assert_eq!(serde_json::to_string(&layout).unwrap(), with_order);
    }
}
