//! What goes on beside the clients' calls: a person who types, and a routine that runs.

use std::cell::RefCell;

use tabwire_tests::{Rig, until};

const ROUTINE: &str = r#"version = 1
inputs = [{ name = "item" }]
steps = [
  { action = "navigate", url = "PAGE" },
  { action = "fill", target = { role = "textbox", name = "Item" }, value = "{item}" },
  { action = "click", target = { role = "button", name = "Order" }, sends = ["POST SITE/* 200"] },
]"#;

pub struct Person {
    page: String,
    typed: RefCell<String>,
}

impl Person {
    pub async fn sit_down(rig: &Rig) -> Self {
        let html =
            "<title>Diary</title><textarea id=diary style='width: 100%; height: 600px'></textarea>";
        let tab = rig.user_opens(html).await;
        rig.user(&format!("chrome.tabs.update({tab}, {{active: true}})")).await;
        let page = rig.attach_to(rig.chrome_tab(tab).await["url"].as_str().unwrap()).await;
        until("the diary has the focus", async || {
            rig.display.click(400.0, 400.0).await;
            rig.evaluate_in(&page, "document.hasFocus() && document.activeElement == diary").await
                == true
        })
        .await;
        Self { page, typed: RefCell::default() }
    }

    pub async fn write(&self, rig: &Rig, round: usize) {
        let words = format!("Entry {round} is typed while five clients are at work. ");
        rig.display.type_text(&words).await;
        self.typed.borrow_mut().push_str(&words);
    }

    /// Returns how many keys that was.
    pub async fn assert_no_key_was_lost(&self, rig: &Rig) -> usize {
        let typed = self.typed.borrow().clone();
        until("the diary has each key", async || {
            rig.evaluate_in(&self.page, "diary.value").await == typed
        })
        .await;
        typed.len()
    }
}

pub struct Chore {
    desk: String,
    ordered: RefCell<Vec<String>>,
}

impl Chore {
    pub fn write_down(rig: &Rig) -> Self {
        let desk = rig.site.page("Ordered");
        let page = rig.site.page(&format!(
            "<input id=item aria-label=Item><button onclick=\"fetch('{desk}', {{method: 'POST', body: item.value}})\">Order</button>"
        ));
        rig.home.write(
            "data/routines/order.toml",
            ROUTINE.replace("PAGE", &page).replace("SITE", desk.rsplit_once('/').unwrap().0),
        );
        Self { desk, ordered: RefCell::default() }
    }

    pub async fn run(&self, rig: &Rig, round: usize) {
        let item = format!("Item {round}");
        rig.home.tabwire(&["routine", "run", "order", "--set", &format!("item={item}")]).await.ok();
        self.ordered.borrow_mut().push(item);
    }

    /// Returns how many runs there were.
    pub fn assert_each_was_ordered_once(&self, rig: &Rig) -> usize {
        assert_eq!(rig.site.requests(&self.desk), *self.ordered.borrow());
        self.ordered.borrow().len()
    }
}
