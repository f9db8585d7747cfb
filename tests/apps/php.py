"""PHP from Debian's packages, unpacked in a folder."""

from pathlib import Path

EXTENSIONS = "ctype dom exif fileinfo gd iconv mbstring simplexml tokenizer xml"


def environment(root: Path) -> dict[str, str]:
    libraries = [*root.glob("usr/lib/*-linux-*"), *root.glob("lib/*-linux-*")]
    return {"LD_LIBRARY_PATH": ":".join(map(str, libraries)), "PHP_CLI_SERVER_WORKERS": "3"}


def command(root: Path, folder: Path, extensions: str, *settings: str) -> list[str]:
    """Writes php.ini into `folder`, so that the system's own is not read."""
    lines = [
        f"extension_dir={next(root.glob('usr/lib/php/*/opcache.so')).parent}",
        *(f"extension={name}" for name in f"{extensions} {EXTENSIONS}".split()),
        "zend_extension=opcache",
        "display_errors=Off",
        "log_errors=On",
        "error_reporting=E_ALL & ~E_DEPRECATED",
        *settings,
    ]
    (folder / "php.ini").write_text("\n".join(lines))
    return [str(root / "usr/bin/php"), "-n", "-c", str(folder / "php.ini")]
