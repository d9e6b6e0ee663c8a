//! The desktop's own notifications.

use super::Delivered;

/// Shows a notification through the session bus, as the Desktop Notifications Specification says.
#[cfg(not(target_os = "macos"))]
pub async fn show(title: &str, body: &str) -> Delivered {
    use std::collections::HashMap;

    const SERVICE: &str = "org.freedesktop.Notifications";
    // A body may be read as markup.
    let body = body.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    let replaces = 0_u32;
    let actions = Vec::<&str>::new();
    let expiry = -1_i32;
    let hints = HashMap::<&str, zbus::wire::Variant<'_>>::new();
    let arguments =
        ("ttypool", replaces, "utilities-terminal", title, body, actions, hints, expiry);
    let bus = zbus::Connection::session().await?;
    let path = "/org/freedesktop/Notifications";
    bus.call_method(Some(SERVICE), path, Some(SERVICE), "Notify", &arguments).await?;
    Ok(())
}

/// The texts are arguments, so that they are never read as AppleScript.
#[cfg(target_os = "macos")]
pub async fn show(title: &str, body: &str) -> Delivered {
    let script =
        "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run";
    let mut command = tokio::process::Command::new("/usr/bin/osascript");
    let status =
        command.args(["-e", script, "--", title, body]).kill_on_drop(true).status().await?;
    if status.success() { Ok(()) } else { Err(format!("osascript ended with {status}").into()) }
}
