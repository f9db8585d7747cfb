# Installs tabwire, and registers it with your browsers. In a checkout it builds the binary, and in
# a release archive it takes the one that lies beside it. Windows runs no scripts by default, so:
#   powershell -ExecutionPolicy Bypass -File install.ps1 [-Demo] [-Headless]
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

function Build-Binary {
    if (-not (Get-Command rustup -ErrorAction SilentlyContinue)) {
        throw 'Rust is missing. Install it with "winget install Rustlang.Rustup", then run this again.'
    }
    Push-Location -LiteralPath (Split-Path $PSScriptRoot)
    try {
        Invoke-Checked rustup 'target', 'add', 'wasm32-unknown-unknown' | Out-Host
        Invoke-Checked cargo 'build', '--release', '--locked' | Out-Host
        $target = if ($env:CARGO_TARGET_DIR) { $env:CARGO_TARGET_DIR } else { 'target' }
        Join-Path (Convert-Path -LiteralPath $target) 'release\tabwire.exe'
    }
    finally {
        Pop-Location
    }
}

function Get-ArchiveBinary {
    $advice = 'Nothing was installed. Unpack the whole archive, or get it again.'
    $binary = Join-Path $PSScriptRoot 'tabwire.exe'
    if (-not (Test-Path -LiteralPath $binary)) { throw "tabwire.exe is not beside this script. $advice" }
    $sums = Join-Path $PSScriptRoot 'SHA256SUMS'
    if (Test-Path -LiteralPath $sums) {
        $hash = (Get-FileHash -LiteralPath $binary -Algorithm SHA256).Hash
        if (-not (@(Get-Content -LiteralPath $sums) -match "^$hash [ *]tabwire\.exe$")) {
            throw "The archive is damaged: tabwire.exe does not have its checksum. $advice"
        }
    }
    $binary
}

$isCheckout = Test-Path -LiteralPath (Join-Path $PSScriptRoot 'build.rs')
$binary = if ($isCheckout) { Build-Binary } else { Get-ArchiveBinary }

# tabwire prints UTF-8. Read in the console's code page, a user name that is not ASCII
# would give a folder that does not exist.
$encoding = [Console]::OutputEncoding
[Console]::OutputEncoding = New-Object System.Text.UTF8Encoding $false
try {
    # Where there is no browser, setup fails and says how to install one.
    $report = Invoke-Checked $binary 'setup'
    $installed = (Invoke-Checked $binary 'manifest' | Out-String | ConvertFrom-Json).path
}
finally {
    [Console]::OutputEncoding = $encoding
}
$folder = Split-Path $installed
if (($env:Path -split ';') -notcontains $folder) {
    Write-Output "Add $folder to your PATH to run tabwire by name."
}

$demoFailed = $false
if ($Demo) {
    # With its output redirected, Windows PowerShell takes a program's stderr for an error of its own.
    $ErrorActionPreference = 'Continue'
    $arguments = @('demo') + @(if ($Headless) { '--headless' })
    & $binary @arguments
    $demoFailed = $LASTEXITCODE -ne 0
}
if ($demoFailed) { Write-Output '' 'The demo failed, but tabwire is installed.' }
Write-Output '' $report
exit [int]$demoFailed
