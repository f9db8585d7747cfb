# Builds tabwire from this checkout, installs it, and registers it with your browsers.
param(
    # Run the demo afterwards.
    [switch]$Demo,
    # Show no window if the demo has to launch a browser.
    [switch]$Headless
)
$ErrorActionPreference = 'Stop'

# PowerShell does not stop by itself when a program fails.
function Invoke-Checked([string]$Program, [string[]]$Arguments) {
    & $Program @Arguments
    if ($LASTEXITCODE -ne 0) { throw "$Program $Arguments failed." }
}

if (-not (Get-Command rustup -ErrorAction SilentlyContinue)) {
    throw 'Rust is missing. Install it with "winget install Rustlang.Rustup", then run this again.'
}

Push-Location (Join-Path $PSScriptRoot '..')
try {
    Invoke-Checked rustup 'target', 'add', 'wasm32-unknown-unknown'
    Invoke-Checked cargo 'build', '--release', '--locked'
    $target = if ($env:CARGO_TARGET_DIR) { $env:CARGO_TARGET_DIR } else { 'target' }
    $built = Join-Path (Resolve-Path $target) 'release\tabwire.exe'
}
finally {
    Pop-Location
}

# Where there is no browser, setup fails and says how to install one.
$report = Invoke-Checked $built 'setup'
$installed = (Invoke-Checked $built 'manifest' | Out-String | ConvertFrom-Json).path
$folder = Split-Path $installed
if (($env:Path -split ';') -notcontains $folder) {
    Write-Output "Add $folder to your PATH to run tabwire by name."
}

if ($Demo) {
    $arguments = if ($Headless) { 'demo', '--headless' } else { 'demo' }
    Invoke-Checked $installed $arguments
}
Write-Output '' $report
