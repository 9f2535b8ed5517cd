//! The strings and blobs that drawlists define. They outlive their frame.

use anyhow::{Result, bail, ensure};
use foldhash::HashMap;

#[derive(Default)]
pub struct Resources {
    pub strings: ResourceTable,
    pub blobs: ResourceTable,
}

impl Resources {
    /// The state after drawlists that are not available.
    pub fn unknown() -> Self {
        let create_table = || ResourceTable { is_incomplete: true, ..ResourceTable::default() };
        Self { strings: create_table(), blobs: create_table() }
    }
}

#[derive(Default)]
pub struct ResourceTable {
    /// `None` marks a freed id.
    entries: HashMap<u32, Option<Box<[u8]>>>,
    is_incomplete: bool,
}

impl ResourceTable {
    /// Defines `id`, or frees it if `bytes` is `None`.
    pub fn set(&mut self, id: u32, bytes: Option<&[u8]>) -> Result<()> {
        ensure!(id != 0, "its id is 0");
        self.entries.insert(id, bytes.map(Box::from));
        Ok(())
    }

    /// `None` if an unavailable drawlist may have defined `id`. `kind` names the table in an error.
    pub fn get(&self, kind: &str, id: u32) -> Result<Option<&[u8]>> {
        match self.entries.get(&id) {
            Some(Some(bytes)) => Ok(Some(bytes)),
            Some(None) => bail!("it uses {kind} {id}, which was freed"),
            None if self.is_incomplete && id != 0 => Ok(None),
            None => bail!("it uses {kind} {id}, which is not defined"),
        }
    }
}
