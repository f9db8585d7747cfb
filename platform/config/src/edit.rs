//! Changes `[policy]`, and leaves the rest of the file as its owner wrote it.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use tabwire_protocol::policy::{Edit, Pattern, Policy, Unlisted, WriteLevel};
use toml_edit::{Array, DocumentMut, InlineTable, Item, TableLike, value};

use crate::text::TextError;
use crate::{Config, ConfigError, Problem, VERSION, read};

impl Config {
    /// Makes changes to the policy in the data folder `home`: all, or none. A broken file is left alone.
    pub fn edit_policy(home: &Path, edits: &[Edit]) -> Result<Policy, ConfigError> {
        let file = Self::file(home);
        let change = || {
            fs::create_dir_all(home).map_err(TextError::from)?;
            // The hosts of all profiles, and the command line, share the file.
            let lock = File::create(home.join("config.lock")).map_err(TextError::from)?;
            lock.lock().map_err(TextError::from)?;
            let text = edits.iter().try_fold(read(&file)?, |text, edit| edited(&text, edit))?;
            let policy = Self::parse(&text)?.policy;
            replace(&file, &text).map_err(TextError::from)?;
            Ok(policy)
        };
        change().map_err(|problem| ConfigError { file: file.clone(), problem })
    }
}

fn edited(text: &str, edit: &Edit) -> Result<String, Problem> {
    let before = Config::parse(text)?.policy;
    let unfit = |cause: String| Problem::Line { line: 1, cause };
    let mut document: DocumentMut = text.parse().map_err(|cause| unfit(format!("{cause}")))?;
    if text.trim().is_empty() {
        document["version"] = value(i64::from(VERSION));
    }
    let table = document.entry("policy").or_insert(toml_edit::table()).as_table_like_mut();
    let table = table.ok_or_else(|| unfit("policy must be a table".to_owned()))?;
    match edit {
        Edit::Allow(site) | Edit::Block(site) | Edit::Remove(site) => {
            set_listed(table, "allow", &before.allow, site, matches!(edit, Edit::Allow(_)));
            set_listed(table, "block", &before.block, site, matches!(edit, Edit::Block(_)));
            // Taking the last entry off `allow` must not open every site.
            if before.unlisted.is_none() && !before.allow.is_empty() {
                set(table, "unlisted", Unlisted::Deny.to_string());
            }
        }
        Edit::Unlisted(Some(unlisted)) => set(table, "unlisted", unlisted.to_string()),
        Edit::Unlisted(None) => drop(table.remove("unlisted")),
        Edit::Confirm(hook, is_on) => set_listed(table, "confirm", &before.confirm, hook, *is_on),
        Edit::ModelSite(site, is_on) => {
            set_listed(table, "model_sites", &before.model_sites, site, *is_on);
        }
        Edit::ModelAllow(hook, is_on) => {
            set_listed(table, "model_allow", &before.model_allow, hook, *is_on);
        }
        Edit::Switch(switch, is_on) => set(table, &switch.to_string(), *is_on),
        Edit::Writes(Some(level)) => set(table, "writes", level.to_string()),
        Edit::Writes(None) => drop(table.remove("writes")),
        Edit::SiteWrites(site, level) => set_level(table, "site_writes", site, *level),
        Edit::ModelWrites(site, level) => set_level(table, "model_writes", site, *level),
        Edit::Endpoint(endpoint, is_on) => {
            set_listed(table, "endpoints", &before.endpoints, endpoint, *is_on);
        }
    }
    Ok(document.to_string())
}

/// Changes the site's entry however it is spelled there.
fn set_level(policy: &mut dyn TableLike, key: &str, site: &Pattern, level: Option<WriteLevel>) {
    if level.is_none() && !policy.contains_key(key) {
        return;
    }
    let levels = policy.entry(key).or_insert(value(InlineTable::new()));
    let Some(levels) = levels.as_table_like_mut() else { return };
    let mut spellings: Vec<_> = levels.iter().map(|(name, _)| name.to_owned()).collect();
    spellings.retain(|name| name.parse().as_ref() == Ok(site));
    if let Some(level) = level {
        set(levels, &spellings.pop().unwrap_or_else(|| site.to_string()), level.to_string());
    }
    spellings.iter().for_each(|name| drop(levels.remove(name)));
}

/// `parsed` is what the list's entries mean, since one site has many spellings.
fn set_listed<T: PartialEq + ToString>(
    table: &mut dyn TableLike,
    key: &str,
    parsed: &[T],
    entry: &T,
    is_listed: bool,
) {
    if parsed.contains(entry) == is_listed {
        return;
    }
    let Some(list) = table.entry(key).or_insert(value(Array::new())).as_array_mut() else { return };
    if is_listed {
        return list.push(entry.to_string());
    }
    let mut meanings = parsed.iter();
    list.retain(|_| meanings.next() != Some(entry));
}

/// Keeps a comment that stands behind the old value.
fn set(table: &mut dyn TableLike, key: &str, new: impl Into<toml_edit::Value>) {
    let (item, mut new) = (table.entry(key).or_insert(Item::None), new.into());
    if let Some(old) = item.as_value() {
        *new.decor_mut() = old.decor().clone();
    }
    *item = Item::Value(new);
}

/// Keeps the file's line ends.
fn replace(file: &Path, text: &str) -> io::Result<()> {
    let has_returns = fs::read(file).is_ok_and(|old| old.contains(&b'\r'));
    let text = text.replace('\n', if has_returns { "\r\n" } else { "\n" });
    tabwire_files::overwrite(file, text.as_bytes())
}

#[cfg(test)]
mod tests {
    use tabwire_protocol::policy::{Hook, Switch};

    use super::*;

    #[test]
    fn edits_keep_comments_and_line_ends_and_know_each_spelling() {
        let home = tempfile::tempdir().unwrap();
        let file = Config::file(home.path());
        let text = "\u{feff}# mine\r\nprofile = 'Work'\r\n[policy]\r\nallow = [\"A.test.\"] # kept\r\nallow_file_urls = false # too";
        fs::write(&file, text).unwrap();
        let edits = [
            Edit::Block("a.test".parse().unwrap()),
            Edit::Confirm(Hook::Upload, true),
            Edit::Switch(Switch::AllowFileUrls, true),
        ];
        Config::edit_policy(home.path(), &edits).unwrap();
        let expected = "# mine\nprofile = 'Work'\n[policy]\nallow = [] # kept\nallow_file_urls = true # too\n\
                        block = [\"a.test\"]\nunlisted = \"deny\"\nconfirm = [\"upload\"]\n";
        assert_eq!(fs::read_to_string(file).unwrap(), expected.replace('\n', "\r\n"));
    }

    #[test]
    fn levels_and_endpoints_are_set_and_removed_in_either_kind_of_table() {
        let (site, endpoint) = ("a.test".parse::<Pattern>().unwrap(), "POST https://a.test/x/*");
        let edits = [
            Edit::SiteWrites(site.clone(), Some(WriteLevel::Deny)),
            Edit::ModelWrites(site.clone(), Some(WriteLevel::Ask)),
            Edit::Endpoint(endpoint.parse().unwrap(), true),
        ];
        let text = "[policy.site_writes]\n'A.test.' = 'ask' # mail\n".to_owned();
        let text = edits.iter().fold(text, |text, edit| edited(&text, edit).unwrap());
        assert!(text.contains("'A.test.' = \"deny\" # mail"), "{text}");
        let policy = Config::parse(&text).unwrap().policy;
        assert_eq!(policy.model_writes[&site], WriteLevel::Ask);
        assert_eq!(policy.endpoints[0].to_string(), endpoint);
        let text = edited(&text, &Edit::SiteWrites(site, None)).unwrap();
        assert!(Config::parse(&text).unwrap().policy.site_writes.is_empty());
    }

    #[test]
    fn a_missing_file_is_made_and_a_broken_one_is_left_alone() {
        let home = tempfile::tempdir().unwrap();
        let edit = [Edit::Allow("a.test".parse().unwrap())];
        let policy = Config::edit_policy(home.path(), &edit).unwrap();
        assert_eq!(policy.for_unlisted(), Some(Unlisted::Deny));
        assert_eq!(Config::load(home.path()).unwrap().policy, policy);

        let file = Config::file(home.path());
        fs::write(&file, "\n[policy\n").unwrap();
        let error = Config::edit_policy(home.path(), &edit).unwrap_err();
        assert!(error.to_string().contains("line 2"), "{error}");
        assert_eq!(fs::read_to_string(file).unwrap(), "\n[policy\n");
    }
}
