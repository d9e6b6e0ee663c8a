//! The operations on a project. `project trust` is not here, since only the user may.

use ttypool_protocol::Result;
use ttypool_protocol::ops::{
    AddProject, AssignEpic, CreateEpic, CreateWorktree, DiffWorktree, EditEpic, EditGuide,
    ImportSkill, LandWorktree, ListEpics, ListGuides, ListProjects, ListWorktrees, OpenCard,
    RemoveProject, RemoveWorktrees, ReopenEpic, RestoreWorktree, RunEpics, Scope, Scoped,
    SetAutoResume, SetEpicStatus, ShowBoard, ShowEpic, ShowProject, SyncProject, WaitEpics,
};

use crate::line::Line;
use crate::operations::{Entry, entry};

#[rustfmt::skip]
pub fn entries() -> Vec<Entry> {
    vec![
        entry("list_projects", "project_list", Line::call::<ListProjects>).get("/projects").without_approval(),
        entry("add_project", "project", call::<AddProject>).post("/projects"),
        entry("show_project", "project", call::<ShowProject>).get("/projects/{project}"),
        entry("remove_project", "project_removed", call::<RemoveProject>).delete("/projects/{project}"),
        entry("sync_project", "project_synced", call::<SyncProject>).post("/projects/{project}/sync"),
        entry("show_board", "board", call::<ShowBoard>).get("/board"),
        entry("open_card", "card", call::<OpenCard>).post("/board/{id}/open"),
        entry("set_auto_resume", "card", call::<SetAutoResume>).post("/board/{id}/auto-resume"),
        entry("create_epic", "epic", call::<CreateEpic>).post("/epics"),
        entry("list_epics", "epic_list", call::<ListEpics>).get("/epics").without_approval(),
        entry("show_epic", "epic", call::<ShowEpic>).get("/epics/{id}").without_approval(),
        entry("edit_epic", "epic", call::<EditEpic>).post("/epics/{id}"),
        entry("assign_epic", "epic", call::<AssignEpic>).post("/epics/{id}/assign"),
        entry("set_epic_status", "epic", call::<SetEpicStatus>).post("/epics/{id}/status"),
        entry("reopen_epic", "epic", call::<ReopenEpic>).post("/epics/{id}/reopen"),
        entry("run_epics", "epic_list", call::<RunEpics>).post("/run/epics"),
        entry("wait_epics", "epic_wait", call::<WaitEpics>).get("/wait/epics").without_approval(),
        entry("create_worktree", "worktree", call::<CreateWorktree>).post("/worktrees"),
        entry("list_worktrees", "worktree_list", call::<ListWorktrees>).get("/worktrees").without_approval(),
        entry("diff_worktree", "worktree_diff", call::<DiffWorktree>).get("/worktrees/{name}/diff").without_approval(),
        entry("land_worktree", "worktree_landed", call::<LandWorktree>).post("/worktrees/{name}/land"),
        entry("remove_worktrees", "worktree_removed", call::<RemoveWorktrees>).delete("/worktrees"),
        entry("restore_worktree", "worktree", call::<RestoreWorktree>).post("/worktrees/{name}/restore"),
        entry("list_guides", "guide_list", call::<ListGuides>).get("/guides").without_approval(),
        entry("edit_guide", "guide", call::<EditGuide>).post("/guides"),
        entry("import_skill", "skill", call::<ImportSkill>).post("/skills"),
    ]
}

fn call<Op: Scoped>(line: &Line, mut request: Op) -> Result<Op::Reply> {
    if let Some(origin) = line.local_origin() {
        let scope = request.scope();
        *scope = Scope {
            project: scope.project.take(),
            caller_directory: line.directory("")?,
            origin: Some(origin),
        };
    }
    line.call(request)
}
