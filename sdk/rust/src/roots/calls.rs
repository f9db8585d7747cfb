//! Where calls name local files.

use serde_json::Value;
use tabwire_protocol::arguments::{FileArgument, NO_COOKIE_FILES};
use tabwire_protocol::methods::{ExecuteCdp, Method, SessionUse, facts};
use tabwire_protocol::{ErrorKind, RpcError};
use url::Url;

use super::{Access, FileRoots};
use crate::calls::{self, strings_at};
use crate::page::PREFIX;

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
        if let Some(SessionUse::Sets { refusal, flag }) = facts(method).map(|facts| facts.session) {
            let error = RpcError::new(ErrorKind::Blocked, refusal);
            return Err(error.with_hint(format!("they are given with {flag}")));
        }
        // The host would also take a step that is written as an array.
        let steps = params["calls"].as_array().into_iter().flatten().chain(params.get("action"));
        if method.starts_with(PREFIX) && { steps }.any(Value::is_array) {
            return Err(RpcError::invalid_params("A step must be an object with tool and args"));
        }
        for files in calls::files(method, params) {
            let paths = files.paths(params);
            match files.kind {
                FileArgument::Upload(_) => self.confine_paths(paths, Access::Read)?,
                FileArgument::Capture(..) | FileArgument::Answer(_) | FileArgument::Export(_) => {
                    self.confine_paths(paths, Access::Write)?
                }
                FileArgument::OfBrowser(_) if paths.is_empty() => {}
                FileArgument::OfBrowser(_) => {
                    return Err(RpcError::new(ErrorKind::Blocked, NO_COOKIE_FILES));
                }
                FileArgument::Url(_) => self.confine_url(paths, is_remote)?,
            }
        }
        if method == ExecuteCdp::<Value>::NAME {
            self.confine_url(strings_at(params, "/commandParams/url"), is_remote)?;
            if let Some((_, place, access)) =
                CDP_PATHS.iter().find(|(name, ..)| params["method"] == *name)
            {
                of_browser(strings_at(params, &format!("/commandParams{place}")), *access)?;
            }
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
    fn confine_url(&self, url: Vec<&mut String>, is_remote: bool) -> Result<(), RpcError> {
        let mut url = url.first().and_then(|url| Url::parse(url).ok());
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

fn remote_file() -> RpcError {
    RpcError::new(
        ErrorKind::Blocked,
        "The path is one of another machine, and so outside the file roots",
    )
    .with_hint("upload_file, screenshot, pdf and extract carry files of this one")
}
