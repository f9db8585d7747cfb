//! Measures tabwire beside Playwright MCP, agent-browser and chrome-devtools-mcp. They take turns,
//! each in a browser of its own, and a direct pipe checks in the page what they did.

mod agent_browser;
mod devtools;
mod entrant;
mod playwright;
mod table;
mod tabwire;
mod tool;

use futures_util::future::join_all;
use serde_json::{Value, json};
use tabwire_tests::{Site, fixture, rust_docs};

use self::agent_browser::AgentBrowser;
use self::devtools::DevTools;
use self::entrant::{Cost, Entrant};
use self::playwright::Playwright;
use self::table::Table;
use self::tabwire::Tabwire;
use self::tool::{Field, Form, Reading, Tool};

const CLICK_ROUNDS: usize = 9;
const TASK_ROUNDS: usize = 5;
const READING_ROUNDS: usize = 3;

/// The label and the value of each field.
const BOOKING: [(&str, &str); 5] = [
    ("Name", "Ada Lovelace"),
    ("Email", "ada@example.com"),
    ("Phone", "555 0100"),
    ("Company", "Engines"),
    ("City", "London"),
];
const CONFIRMATION: &str = "Booked for";

pub async fn measure() {
    let main: [(_, &dyn Tool); 4] = [
        ("tabwire", &Tabwire),
        ("Playwright MCP", &Playwright::Defaults),
        ("agent-browser", &AgentBrowser::Cli),
        ("chrome-devtools-mcp", &DevTools),
    ];
    let variants: [(_, &dyn Tool); 2] =
        [("Playwright MCP, lean", &Playwright::Lean), ("agent-browser, MCP", &AgentBrowser::Mcp)];
    let all = main.iter().chain(&variants).map(|(name, tool)| Entrant::start(name, *tool));
    let mut entrants = join_all(all).await;

    let site = Site::folder("peers.test", fixture("peers/site")).await;
    tasks(&mut entrants, &format!("{site}/form.html")).await;
    clicks(&mut entrants, &format!("{site}/counter.html")).await;
    // The variants read a page in the same way, and a round of that is slow.
    join_all(entrants.drain(main.len()..).map(Entrant::stop)).await;
    let large = Site::folder("docs.test", rust_docs()).await + "/std/vec/struct.Vec.html";
    readings(&mut entrants, &large).await;
    join_all(entrants.into_iter().map(Entrant::stop)).await;
}

async fn tasks(entrants: &mut [Entrant], url: &str) {
    let mut table = Table::new("a whole task");
    for round in 0..=TASK_ROUNDS {
        for entrant in &mut *entrants {
            let cost = book(entrant, url).await;
            if round > 0 {
                table.add(entrant.name, cost);
            }
        }
    }
    table.print();
}

/// Like an agent that has not seen the page, it acts only on refs that it was given.
async fn book(entrant: &mut Entrant, url: &str) -> Cost {
    entrant.load("about:blank").await;
    let (tool, mut cost) = (entrant.tool, Cost::default());
    let page = entrant.perform(tool.open_form(url), &mut cost).await;
    // agent-browser's batch answers in JSON over MCP, with the snapshot as one string.
    let page = page.replace("\\n", "\n").replace("\\\"", "\"");
    let fields = BOOKING.map(|(label, value)| Field {
        reference: reference_in(&page, &format!("textbox \"{label}\"")),
        label,
        value,
    });
    let button = reference_in(&page, "button \"Reserve\"");
    let form = Form { fields: &fields, button, confirmation: CONFIRMATION };
    let answer = entrant.perform(tool.submit(&form), &mut cost).await;

    assert!(answer.contains(CONFIRMATION), "{}: {answer}", entrant.name);
    let sent: Value = BOOKING.iter().map(|(label, value)| (label.to_lowercase(), *value)).collect();
    assert_eq!(entrant.evaluate("window.booking").await, sent, "{}", entrant.name);
    cost
}

async fn clicks(entrants: &mut [Entrant], url: &str) {
    let mut buttons = Vec::new();
    for entrant in &mut *entrants {
        entrant.load(url).await;
        let call = entrant.tool.read(Reading::Snapshot).unwrap();
        let page = entrant.perform(vec![call], &mut Cost::default()).await;
        buttons.push(reference_in(&page, "button \"Count\"").to_owned());
    }
    let mut table = Table::new("a click");
    for round in 0..=CLICK_ROUNDS {
        for (entrant, button) in entrants.iter_mut().zip(&buttons) {
            let mut cost = Cost::default();
            entrant.perform(vec![entrant.tool.click(button)], &mut cost).await;
            let count = entrant.evaluate("+document.querySelector('output').value").await;
            assert_eq!(count, json!(round + 1), "{}", entrant.name);
            if round > 0 {
                table.add(entrant.name, cost);
            }
        }
    }
    table.print();
}

async fn readings(entrants: &mut [Entrant], url: &str) {
    // The tools are warm by now, but their browsers have not seen this page.
    for entrant in &*entrants {
        entrant.load(url).await;
    }
    for (title, reading) in [
        ("first snapshot, Vec", Reading::Snapshot),
        ("find by role and name, Vec", Reading::Link("push")),
        ("find by exact text, Vec", Reading::Text("push")),
    ] {
        let mut table = Table::new(title);
        for _ in 0..READING_ROUNDS {
            for entrant in &mut *entrants {
                let Some(call) = entrant.tool.read(reading) else { continue };
                entrant.load(url).await;
                let mut cost = Cost::default();
                let answer = entrant.perform(vec![call], &mut cost).await;
                assert!(is_answer_to(reading, &answer), "{}, {title}: {answer}", entrant.name);
                table.add(entrant.name, cost);
            }
        }
        table.print();
    }
}

fn is_answer_to(reading: Reading, answer: &str) -> bool {
    match reading {
        Reading::Snapshot => find_reference(answer, "link \"Examples\"").is_some(),
        // agent-browser gives the element's text, and no ref.
        Reading::Link(name) | Reading::Text(name) => {
            answer.trim() == name || find_reference(answer, &format!("\"{name}\"")).is_some()
        }
    }
}

fn reference_in<'a>(text: &'a str, element: &str) -> &'a str {
    find_reference(text, element).unwrap_or_else(|| panic!("{element} is not in {text}"))
}

/// All four write an element as a line with its role, its name in quotes, and `ref=` or `uid=`.
fn find_reference<'a>(text: &'a str, element: &str) -> Option<&'a str> {
    text.lines().filter(|line| line.contains(element)).find_map(|line| {
        let (_, rest) = line.split_once("ref=").or_else(|| line.split_once("uid="))?;
        rest.split([' ', ']', ',']).next()
    })
}
