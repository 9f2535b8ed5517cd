//! Stdin and stdout as the SDK's transport. The SDK ignores a line that is not JSON, where JSON-RPC
//! requires a parse error, so the lines pass through a relay that sends that response.

use std::io;

use rmcp::transport::async_rw::DEFAULT_MAX_LINE_LENGTH;
use serde::de::IgnoredAny;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, DuplexStream};
use tokio::sync::Mutex;

const PARSE_ERROR: &[u8] =
    b"{\"jsonrpc\":\"2.0\",\"id\":null,\"error\":{\"code\":-32700,\"message\":\"Parse error\"}}\n";

/// Relays between stdio and `server` until the server has closed its end.
pub async fn relay(server: DuplexStream) -> io::Result<()> {
    let (responses, mut requests) = tokio::io::split(server);
    let stdout = Mutex::new(tokio::io::stdout());
    let write_line = async |line: &[u8]| {
        let mut stdout = stdout.lock().await;
        stdout.write_all(line).await?;
        stdout.flush().await
    };
    let relay_requests = async {
        let (mut stdin, mut line) = (BufReader::new(tokio::io::stdin()), Vec::new());
        let (limit, mut is_oversized) = (DEFAULT_MAX_LINE_LENGTH as u64, false);
        while (&mut stdin).take(limit).read_until(b'\n', &mut line).await? > 0 {
            // The SDK itself refuses a line past its limit.
            is_oversized |= line.len() as u64 == limit;
            let json = line.trim_prefix("\u{feff}".as_bytes()).trim_ascii();
            if is_oversized || json.is_empty() || serde_json::from_slice::<IgnoredAny>(json).is_ok()
            {
                requests.write_all(&line).await?;
            } else {
                write_line(PARSE_ERROR).await?;
            }
            is_oversized &= !line.ends_with(b"\n");
            line.clear();
        }
        requests.shutdown().await?;
        std::future::pending().await
    };
    let relay_responses = async {
        let (mut responses, mut line) = (BufReader::new(responses), Vec::new());
        while responses.read_until(b'\n', &mut line).await? > 0 {
            write_line(&line).await?;
            line.clear();
        }
        Ok(())
    };
    tokio::select! {
        result = relay_requests => result,
        result = relay_responses => result,
    }
}
