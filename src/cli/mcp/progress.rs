//! The client of a tool call: its cancellation, and the progress notifications that it asked for.

use std::time::Duration;

use rmcp::RoleServer;
use rmcp::model::ProgressNotificationParam;
use rmcp::service::RequestContext;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};

use crate::server::{Caller, Progress};

/// Clients restart their timeout on each notification, and none has a timeout this short.
const KEEP_ALIVE_INTERVAL: Duration = Duration::from_secs(1);

pub struct ToolCaller {
    context: RequestContext<RoleServer>,
    /// None ends the notifications.
    updates: UnboundedSender<Option<Progress>>,
}

impl ToolCaller {
    /// The future sends the notifications, until [`finish`](Self::finish).
    pub fn new(context: RequestContext<RoleServer>) -> (Self, impl Future<Output = ()>) {
        let (updates, receiver) = mpsc::unbounded_channel();
        (Self { context: context.clone(), updates }, send_notifications(context, receiver))
    }

    pub fn finish(&self) {
        let _ = self.updates.send(None);
    }
}

impl Caller for ToolCaller {
    fn is_connected(&self) -> bool {
        !self.context.ct.is_cancelled()
    }

    fn report_progress(&self, progress: Progress) {
        let _ = self.updates.send(Some(progress));
    }
}

async fn send_notifications(
    context: RequestContext<RoleServer>,
    mut updates: UnboundedReceiver<Option<Progress>>,
) {
    let Some(token) = context.meta.get_progress_token() else { return };
    let (mut progress, mut last_value, mut tick_count) = (Progress::default(), -1.0, 0);
    loop {
        match tokio::time::timeout(KEEP_ALIVE_INTERVAL, updates.recv()).await {
            Ok(Some(Some(update))) => (progress, tick_count) = (update, 0),
            Ok(_) => return,
            Err(_) => tick_count += 1,
        }
        // MCP requires a value that increases, so a long step approaches the next whole number.
        let value = progress.completed as f64 + 1.0 - 1.0 / f64::from(tick_count + 1);
        if value > last_value {
            last_value = value;
            let mut notification = ProgressNotificationParam::new(token.clone(), value);
            notification.total = (progress.total > 0).then_some(progress.total as f64);
            notification.message.clone_from(&progress.step);
            let _ = context.peer.notify_progress(notification).await;
        }
    }
}
