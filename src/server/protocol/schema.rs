//! The JSON Schema of the protocol, generated from its types.

use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Map, Value, json};

use super::{
    CANCEL, Cancel, Error, INITIALIZE, Initialize, PROGRESS, ProgressNotification, ServerInfo,
    VERSION,
};
use crate::server::methods::METHODS;

pub fn build_schema() -> Value {
    let generator = &mut SchemaGenerator::default();
    let mut methods = Map::new();
    methods.insert(INITIALIZE.into(), describe_method::<Initialize, ServerInfo>(generator));
    methods.extend(METHODS.iter().map(|entry| (entry.name.into(), (entry.describe)(generator))));
    json!({
        "$schema": generator.settings().meta_schema,
        "title": "The frameaudit protocol",
        "protocol": VERSION,
        "methods": methods,
        "notifications": {
            CANCEL: { "params": generator.subschema_for::<Cancel>() },
            PROGRESS: { "params": generator.subschema_for::<ProgressNotification>() },
        },
        "error": generator.subschema_for::<Error>(),
        "$defs": generator.take_definitions(true),
    })
}

pub fn describe_method<P: JsonSchema, R: JsonSchema>(generator: &mut SchemaGenerator) -> Value {
    json!({ "params": generator.subschema_for::<P>(), "result": generator.subschema_for::<R>() })
}

// The types below stand for those of the analyzers, which have no dependency on schemars.

/// One fault and its location.
#[derive(JsonSchema)]
#[schemars(extend("required" = ["rule", "severity", "message", "count"]))]
#[expect(dead_code, reason = "only its schema is used")]
pub struct Finding {
    /// The check that found it, such as "stale-cells".
    rule: String,
    #[schemars(extend("enum" = ["error", "warning"]))]
    severity: String,
    message: String,
    /// How often the fault was seen. The location is that of the first time.
    count: u64,
    step: Option<u32>,
    /// The number of the screen frame.
    frame: Option<u64>,
    /// COL,ROW-COL,ROW
    region: Option<String>,
    route: Option<String>,
    /// The frameSeq of the log record.
    frame_seq: Option<i64>,
    /// The part of the app that most likely caused it.
    layer: Option<String>,
    /// Lines of text that show the fault.
    detail: Option<String>,
    /// The command that shows more.
    more: Option<String>,
    /// The path of a picture of the two screens that differ.
    picture: Option<String>,
    /// The path of the scenario in which exploration has reproduced it.
    reproducer: Option<String>,
}

/// A check that could not decide.
#[derive(JsonSchema)]
#[schemars(extend("required" = ["rule", "reason"]))]
#[expect(dead_code, reason = "only its schema is used")]
pub struct Inconclusive {
    rule: String,
    reason: String,
    detail: Option<String>,
}

/// How an app ended.
#[derive(JsonSchema)]
#[schemars(untagged)]
#[expect(dead_code, reason = "only its schema is used")]
pub enum ExitStatus {
    Code { code: i32 },
    Signal { signal: i32, name: String },
}
