use super::*;
use crate::element::Fact;

fn element(role: &str, name: &str, row: &[&str]) -> Option<RecordedElement> {
    Some(RecordedElement {
        role: Some(role.into()),
        name: name.into(),
        row: row.iter().map(|key| key.to_string()).collect(),
        is_in_list: !row.is_empty(),
        known_by: if row.is_empty() { vec![] } else { vec![Fact::Row] },
        ..RecordedElement::default()
    })
}

fn did(action: Action, element: Option<RecordedElement>, value: Option<&str>) -> Shown {
    let step = Step { action, value: value.map(str::to_owned), ..Step::default() };
    Shown { step, element, ..Shown::default() }
}

fn sending(shown: Shown, writes: &[(&str, bool)]) -> Shown {
    let write = |(path, is_prompt): &(&str, bool)| ShownWrite {
        endpoint: format!("POST https://a.test{path}"),
        status: Some(200),
        is_prompt: *is_prompt,
    };
    Shown { writes: writes.iter().map(write).collect(), ..shown }
}

fn drafted(shown: impl IntoIterator<Item = Shown>) -> Routine {
    let step = Step { url: Some("https://a.test/users".into()), ..Step::default() };
    routine("a", "", [Shown { step, ..Shown::default() }].into_iter().chain(shown).collect())
        .unwrap()
}

#[test]
fn a_value_that_comes_again_is_the_same_input_and_no_other_data_stays() {
    let edit =
        did(Action::Click, element("button", "Edit", &["17", "Ada {x} King", "ada@a.test"]), None);
    let routine = drafted([
        did(Action::Fill, element("searchbox", "Find a user:", &[]), Some("ada")),
        Shown { url_after: Some("https://a.test/users/ada-king/17?t=1".into()), ..edit },
        did(Action::Fill, element("spinbutton", "Seats", &[]), Some("1")),
        did(Action::Fill, element("spinbutton", "Seats", &[]), Some("1")),
        Shown {
            is_secret: true,
            ..did(Action::Fill, element("textbox", "New password", &[]), None)
        },
        sending(
            did(Action::Click, element("button", "Save {all}", &[]), None),
            &[("/users/ada-king", true)],
        ),
    ]);
    let names: Vec<_> = routine.inputs.iter().map(|input| &*input.name).collect();
    assert_eq!(names, ["find_a_user", "seats", "seats_2"]);
    assert_eq!(Vec::from_iter(routine.secrets()), ["new_password"]);
    let text = routine.to_toml();
    for line in [
        r#"target = { role = "button", name = "Edit", row = ["{*}{find_a_user}{*}"] }"#,
        r#"lands_on = "https://a.test/users/*/*""#,
        r#"target = { role = "button", name = "Save {{all}}" }"#,
        r#"sends = ["POST https://a.test/users/* 200"]"#,
    ] {
        assert!(text.contains(line), "{line}\n{text}");
    }
    assert!(!text.to_lowercase().contains("ada") && !text.contains("17"), "{text}");
}

#[test]
fn a_write_is_required_only_where_it_is_the_point_of_the_chore() {
    let typing =
        |writes| sending(did(Action::Fill, element("textbox", "Note", &[]), Some("x")), writes);
    let click = |writes| sending(did(Action::Click, element("button", "Go", &[]), None), writes);
    for (shown, required) in [
        (
            vec![
                typing(&[("/draft", true)]),
                click(&[("/send", true), ("/poll", false), ("/analytics", true)]),
            ],
            "/send",
        ),
        (vec![click(&[]), typing(&[("/draft", true), ("/draft", false)])], "/draft"),
        (vec![typing(&[]), click(&[("/late", false)])], "/late"),
    ] {
        let sends: Vec<_> = drafted(shown).steps.into_iter().flat_map(|step| step.sends).collect();
        assert_eq!(sends, [format!("POST https://a.test{required} 200")]);
    }
}

#[test]
fn a_transcript_that_has_lost_its_start_is_not_saved() {
    let note = |transcript: &mut Transcript, tool, url: &str| {
        let arguments = serde_json::json!({ "url": url });
        transcript.note(tool, &arguments, None, &Default::default(), url);
    };
    let saved = |transcript: &Transcript, from| {
        transcript.clone().since_navigation(from)?.into_routine("a", "")
    };
    let (first, second) = ("https://a.test/1", "https://a.test/2");
    let mut transcript = Transcript::default();
    note(&mut transcript, "navigate", first);
    (0..500).for_each(|_| note(&mut transcript, "reload", first));
    assert!(saved(&transcript, None).unwrap_err().to_string().contains("last 500 steps"));
    note(&mut transcript, "navigate", second);
    note(&mut transcript, "reload", second);
    assert_eq!(saved(&transcript, None).unwrap().steps.len(), 2);
    assert!(saved(&transcript, Some(first)).unwrap_err().to_string().contains("last 500 steps"));
    assert!(transcript.into_routine("a", "").is_err());
}
