//! The Windows registry. On other systems it is empty, and takes no change.

/// Whose part of the registry.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Hive {
    User,
    Machine,
}

#[cfg(not(windows))]
pub use self::absent::{default_value, read, set_default_value};
#[cfg(windows)]
pub use self::present::{default_value, read, set_default_value};

#[cfg(windows)]
mod present {
    use std::ffi::OsString;
    use std::path::{Path, PathBuf};

    use serde_json::Value;
    use winreg::RegKey;
    use winreg::enums::{HKEY_CURRENT_USER, HKEY_LOCAL_MACHINE};

    use super::Hive;
    use crate::error::{Error, failed};

    /// The path that `key` names.
    pub fn default_value(hive: Hive, key: &str) -> Option<PathBuf> {
        root(hive).open_subkey(key).ok()?.get_value::<OsString, _>("").ok().map(PathBuf::from)
    }

    /// Has the user's `key` name this path. `None` deletes the key.
    pub fn set_default_value(key: &str, path: Option<&Path>) -> Result<(), Error> {
        let user = root(Hive::User);
        match path {
            Some(path) => {
                user.create_subkey(key).and_then(|(key, _)| key.set_value("", &path.as_os_str()))
            }
            None => user.delete_subkey(key),
        }
        .map_err(failed("change the registry key", Path::new(key)))
    }

    /// A number, or the strings of the subkey that has this name.
    pub fn read(hive: Hive, key: &str, name: &str) -> Option<Value> {
        let key = root(hive).open_subkey(key).ok()?;
        key.get_value::<u32, _>(name).map(Value::from).ok().or_else(|| {
            let list = key.open_subkey(name).ok()?;
            let names = list.enum_values().flatten().map(|(name, _)| name);
            Some(names.filter_map(|name| list.get_value::<String, _>(name).ok()).collect())
        })
    }

    fn root(hive: Hive) -> RegKey {
        RegKey::predef(if hive == Hive::User { HKEY_CURRENT_USER } else { HKEY_LOCAL_MACHINE })
    }
}

#[cfg(not(windows))]
mod absent {
    use std::path::{Path, PathBuf};

    use super::Hive;

    pub fn default_value(_hive: Hive, _key: &str) -> Option<PathBuf> {
        None
    }

    pub fn set_default_value(_key: &str, _path: Option<&Path>) -> Result<(), crate::Error> {
        Ok(())
    }

    pub fn read(_hive: Hive, _key: &str, _name: &str) -> Option<serde_json::Value> {
        None
    }
}
