//! Moves a call's files across a relay, so that every path in it is one of the client's machine.

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tabwire_files::save::{self, Existing};
use tabwire_files::{Access, Draft, create_private_dir};
use tabwire_protocol::arguments::FileArgument;
use tabwire_protocol::json::to_value;
use tabwire_protocol::limits::{MAX_RELAYED_UPLOAD_BYTES, MIB};
use tabwire_protocol::methods::{DownloadPath, Method};
use tokio::fs::{self, File};
use tokio::io::AsyncWriteExt;
use uuid::Uuid;

use super::store::{is_file_name, read_piece};
use super::{Piece, READ, Read, WRITE, Write};
use crate::calls::{self, Files};
use crate::page::{ImageFormat, TableFormat};
use crate::{Client, DownloadId, Error, ErrorKind, RpcError};

/// A slow line needs longer for a piece than a call does.
const PIECE_TIMEOUT: Duration = Duration::from_secs(60);

pub async fn request_with_files(
    client: &Client,
    method: &str,
    mut params: Value,
) -> Result<Value, Error> {
    let transfer = FileTransfer {
        client,
        scope: json!({ "session_id": params["session_id"], "turn_id": params["turn_id"] }),
    };
    let mut wanted = Vec::new();
    for files in calls::files(method, &params) {
        match files.kind {
            FileArgument::Upload(_) => {
                for path in files.paths(&mut params) {
                    *path = transfer.send(path).await?;
                }
            }
            FileArgument::Capture(..) | FileArgument::Answer(_) | FileArgument::Export(_) => {
                if let Some(path) = ask_for_data(&files, &mut params, client.existing_files())? {
                    wanted.push((files, path));
                }
            }
            FileArgument::OfBrowser(_) | FileArgument::Url(_) => {}
        }
    }

    let mut result = client.exchange(method, &params).await?;

    if method == DownloadPath::NAME && result["path"].is_string() {
        result["path"] = transfer.fetch(&params["downloadId"]).await?.into();
    }
    for (files, path) in wanted {
        if let Some(result) = result.pointer_mut(&files.result) {
            save_data(result, files.kind, path, client.existing_files()).await?;
        }
    }
    for call in calls::tool_calls(method, &params) {
        if let Some(action) = result.pointer_mut(&call.result) {
            transfer.fetch_downloads(action).await;
        }
    }
    Ok(result)
}

/// Takes a call's path out, so that the host returns the file's content in `data`.
fn ask_for_data(
    files: &Files,
    params: &mut Value,
    existing: Existing,
) -> Result<Option<String>, RpcError> {
    let path = files.paths(params).pop().cloned();
    let arguments = params.pointer_mut(&files.arguments).and_then(Value::as_object_mut);
    let Some((path, arguments)) = path.zip(arguments) else { return Ok(None) };
    let refused = |cause| unusable("save", &path, cause);
    match files.kind {
        FileArgument::Answer(_) => {
            save::check_new(Path::new(&path)).map_err(refused)?;
            arguments.insert("base64".into(), true.into());
        }
        FileArgument::Export(_) => {
            arguments.insert("format".into(), to_value(&TableFormat::of_path(&path)?));
            save::check_export(Path::new(&path), existing).map_err(refused)?;
        }
        // The host would have told this from the path.
        _ if [".jpg", ".jpeg"].iter().any(|end| path.to_lowercase().ends_with(end)) => {
            arguments.entry("format").or_insert(to_value(&ImageFormat::Jpeg));
        }
        _ => {}
    }
    Ok(arguments.remove(files.kind.pointer().trim_start_matches('/')).map(|_| path))
}

/// Saves a result's `data`, and names the file in its place.
async fn save_data(
    result: &mut Value,
    kind: FileArgument,
    path: String,
    existing: Existing,
) -> Result<(), RpcError> {
    let Some(Value::String(data)) = result.as_object_mut().and_then(|it| it.remove("data")) else {
        return Ok(());
    };
    let is_partial = matches!(kind, FileArgument::Export(_)) && result["ok"] == false;
    let path = if is_partial { save::partial_path(&path) } else { path };
    let file = PathBuf::from(&path);
    let saved = tokio::task::spawn_blocking(move || {
        let bytes = || BASE64_STANDARD.decode(&data).map_err(io::Error::other);
        match kind {
            FileArgument::Export(_) => {
                save::export(&file, existing, |out| out.write_all(data.as_bytes()))
            }
            FileArgument::Answer(_) => save::capture(&file, &bytes()?, Existing::Keep),
            _ => save::capture(&file, &bytes()?, existing),
        }
    });
    saved.await.unwrap_or_else(|cause| Err(cause.into())).map_err(|cause| {
        unusable("save", &path, cause).with_hint("the call itself was carried out")
    })?;
    result["path"] = path.into();
    Ok(())
}

struct FileTransfer<'a> {
    client: &'a Client,
    /// The session and turn of the call.
    scope: Value,
}

impl FileTransfer<'_> {
    /// Copies a local file to the relay, and returns its path there.
    async fn send(&self, path: &str) -> Result<String, Error> {
        let failed = |cause: io::Error| unusable("upload", path, cause);
        let metadata = fs::metadata(path).await.map_err(failed)?;
        if !metadata.is_file() || metadata.len() > MAX_RELAYED_UPLOAD_BYTES {
            let limit = MAX_RELAYED_UPLOAD_BYTES / MIB as u64;
            let cause = format!("only a file of up to {limit} MiB can cross a relay");
            return Err(unusable("upload", path, cause).into());
        }
        let name = Path::new(path).file_name().unwrap_or_default().to_string_lossy();
        let (upload, mut offset) = (Uuid::new_v4().to_string(), 0);
        let mut file = File::open(path).await.map_err(failed)?;
        loop {
            let bytes = read_piece(&mut file).await.map_err(failed)?;
            let piece = Write {
                upload: upload.clone(),
                name: name.to_string(),
                offset,
                base64: BASE64_STANDARD.encode(&bytes),
            };
            let there = self.ask(WRITE, to_value(&piece)).await?;
            offset += bytes.len() as u64;
            if offset == metadata.len() {
                return Ok(there);
            }
            if bytes.is_empty() || offset > metadata.len() {
                return Err(unusable("upload", path, "it changed during the upload").into());
            }
        }
    }

    /// Copies a finished download into the data folder. It gets its name only once it is whole.
    async fn fetch(&self, id: &Value) -> Result<String, Error> {
        let download_id = DownloadId(id.as_str().unwrap_or_default().to_owned());
        let failed = |cause: io::Error| unusable("fetch download", &download_id.0, cause);
        let downloads = self.client.data_dir()?.join("downloads");
        let folder = downloads.join(Uuid::new_v4().to_string());
        create_private_dir(&downloads).map_err(failed)?;
        let draft = Draft::new_in(&downloads, "", Access::Private).map_err(failed)?;
        let mut file = File::from_std(draft.file().try_clone().map_err(failed)?);
        let mut offset = 0;
        let name = loop {
            let read = Read { download_id: download_id.clone(), offset };
            let piece: Piece = self.ask(READ, to_value(&read)).await?;
            let bytes =
                BASE64_STANDARD.decode(piece.base64).map_err(io::Error::other).map_err(failed)?;
            file.write_all(&bytes).await.map_err(failed)?;
            offset += bytes.len() as u64;
            if offset == piece.size {
                break piece.name;
            }
            if bytes.is_empty() || offset > piece.size {
                return Err(failed(io::Error::other("it changed on the way")).into());
            }
        };
        let path = folder.join(if is_file_name(&name) { &name } else { "download" });
        file.flush().await.map_err(failed)?;
        drop(file);
        create_private_dir(&folder).and_then(|()| draft.replace(&path)).map_err(failed)?;
        Ok(path.to_string_lossy().into_owned())
    }

    /// The action has happened, so a download that cannot be fetched only loses its path.
    async fn fetch_downloads(&self, action: &mut Value) {
        let mut warnings = Vec::new();
        let downloads =
            action.get_mut("downloads").and_then(Value::as_array_mut).into_iter().flatten();
        for download in downloads.filter_map(Value::as_object_mut) {
            if download.remove("path").is_some_and(|path| path.is_string()) {
                match self.fetch(download.get("id").unwrap_or(&Value::Null)).await {
                    Ok(path) => drop(download.insert("path".into(), path.into())),
                    Err(error) => warnings.push(Value::from(error.to_string())),
                }
            }
        }
        if let Some(known) = action.get_mut("warnings").and_then(Value::as_array_mut) {
            known.extend(warnings);
        }
    }

    async fn ask<T: DeserializeOwned>(&self, method: &str, mut params: Value) -> Result<T, Error> {
        for field in ["session_id", "turn_id"] {
            params[field] = self.scope[field].clone();
        }
        let client = self.client.with_timeout(self.client.timeout().max(PIECE_TIMEOUT));
        crate::client::decode(method, client.exchange(method, &params).await?)
    }
}

fn unusable(action: &str, what: &str, cause: impl Display) -> RpcError {
    RpcError::new(ErrorKind::File, format!("Cannot {action} {what}: {cause}"))
}
