//! Where calls name local files.

use serde_json::Value;
use tabwire_protocol::methods::{
    ConfigureSession, ExecuteCdp, IsolateSession, Method, SetFileChooserFiles, SetSecrets,
};
use tabwire_protocol::{ErrorKind, RpcError};
use url::Url;

use super::{Access, FileRoots};
use crate::page::calls::{self, strings};
use crate::page::{Navigate, PREFIX, Tool, UploadFile};

/// The CDP commands that take local paths, and where.
const CDP_PATHS: [(&str, &str, Access); 7] = [
    ("DOM.setFileInputFiles", "/files", Access::Read),
    ("Input.dispatchDragEvent", "/data/files", Access::Read),
    ("Page.handleFileChooser", "/files", Access::Read),
    ("PWA.launchFilesInApp", "/files", Access::Read),
    ("Extensions.loadUnpacked", "/path", Access::Read),
    ("Page.setDownloadBehavior", "/downloadPath", Access::Write),
    ("Browser.setDownloadBehavior", "/downloadPath", Access::Write),
];

impl FileRoots {
    /// Refuses a call that names a file off limits, and makes its paths absolute. `is_remote` says
    /// that the browser is on another machine, whose files no root here can vouch for.
    pub(crate) fn confine(
        &self,
        method: &str,
        params: &mut Value,
        is_remote: bool,
    ) -> Result<(), RpcError> {
        let of_browser = |paths: Vec<&mut String>, access| match is_remote && !paths.is_empty() {
            true => Err(remote_file()),
            false => self.confine_paths(paths, access),
        };
        if let Some(tool) = method.strip_prefix(PREFIX) {
            // The host would also take a step that is written as an array.
            let steps =
                params["calls"].as_array().into_iter().flatten().chain(params.get("action"));
            if { steps }.any(Value::is_array) {
                return Err(RpcError::invalid_params(
                    "A step must be an object with tool and args",
                ));
            }
            for call in calls::within(tool, params) {
                let access =
                    if call.tool == UploadFile::NAME { Access::Read } else { Access::Write };
                self.confine_paths(call.paths(params), access)?;
                if call.tool == Navigate::NAME {
                    self.confine_url(
                        params.pointer(&format!("{}/url", call.arguments)),
                        is_remote,
                    )?;
                }
            }
        } else if method == SetFileChooserFiles::NAME {
            self.confine_paths(paths_at(params, "/files"), Access::Read)?;
        } else if method == IsolateSession::NAME {
            of_browser(paths_at(params, "/cookiesFile"), Access::Write)?;
        } else if method == ExecuteCdp::<Value>::NAME {
            self.confine_url(params.pointer("/commandParams/url"), is_remote)?;
            if let Some((_, place, access)) =
                CDP_PATHS.iter().find(|(name, ..)| params["method"] == *name)
            {
                of_browser(paths_at(params, &format!("/commandParams{place}")), *access)?;
            }
        } else if method == ConfigureSession::NAME {
            return Err(RpcError::new(
                ErrorKind::Blocked,
                "Only the user can change this session's settings",
            )
            .with_hint("they are given with --settings-file"));
        } else if method == SetSecrets::NAME {
            return Err(RpcError::new(
                ErrorKind::Blocked,
                "Only the user can set this session's secrets",
            )
            .with_hint("they are given with --secrets-file"));
        }
        Ok(())
    }

    fn confine_paths(&self, paths: Vec<&mut String>, access: Access) -> Result<(), RpcError> {
        for path in paths {
            let checked =
                if access == Access::Read { self.readable(&path) } else { self.writable(&path) };
            *path = crate::methods::absolute(&checked?)?;
        }
        Ok(())
    }

    /// Opening a `file:` URL reads the file.
    fn confine_url(&self, url: Option<&Value>, is_remote: bool) -> Result<(), RpcError> {
        let mut url = url.and_then(|url| Url::parse(url.as_str()?).ok());
        while let Some(outer) = url.take_if(|url| url.scheme() == "view-source") {
            url = Url::parse(outer.path()).ok();
        }
        match url.filter(|url| url.scheme() == "file").map(|url| url.to_file_path()) {
            None => Ok(()),
            Some(Ok(path)) if !is_remote => self.check(&path, Access::Read).map(drop),
            Some(_) => Err(remote_file()),
        }
    }
}

fn paths_at<'a>(params: &'a mut Value, pointer: &str) -> Vec<&'a mut String> {
    params.pointer_mut(pointer).map(strings).unwrap_or_default()
}

fn remote_file() -> RpcError {
    RpcError::new(
        ErrorKind::Blocked,
        "The path is one of another machine, and so outside the file roots",
    )
    .with_hint("upload_file, screenshot and pdf carry files of this one")
}
