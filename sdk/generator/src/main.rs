//! Rewrites the generated files.

fn main() -> anyhow::Result<()> {
    for (path, content) in tabwire_generator::outdated_files()? {
        std::fs::write(&path, content)?;
        println!("wrote {}", path.display());
    }
    Ok(())
}
