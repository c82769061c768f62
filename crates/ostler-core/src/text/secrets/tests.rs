use proptest::prelude::*;

use super::*;
use crate::fixtures::{command_lease, seeded};
use crate::model::lease::{Lease, Reason, Stop};
use crate::text;

/// The lines of `masked.txt`, where each credential stands in guillemets: as typed, and as it should be shown.
fn samples() -> impl Iterator<Item = (String, String)> {
    include_str!("masked.txt").lines().map(|line| {
        let line = line.replace('⏎', "\n");
        let pieces = line.split(['«', '»']).enumerate();
        (
            line.replace(['«', '»'], ""),
            pieces.map(|(at, piece)| if at % 2 == 1 { MASK } else { piece }).collect(),
        )
    })
}

#[test]
fn the_usual_forms_are_masked_and_nothing_around_them() {
    let wrong = samples().filter(|(typed, shown)| mask(typed) != *shown || mask(shown) != *shown);
    let wrong: Vec<_> = wrong.map(|(typed, shown)| [typed, shown].map(|it| mask(&it).into_owned())).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn ordinary_arguments_stay_readable() {
    let wrong: Vec<_> =
        include_str!("readable.txt").lines().filter(|line| mask(line) != *line).map(mask).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_script_is_masked_inside_the_quotes_of_other_shells() {
    let wrapped = |script: &str| text::command_line(&["timeout", "9", "sh", "-c", script]);
    for (typed, shown) in samples().filter(|(typed, _)| !typed.contains("PRIVATE KEY")) {
        let masked = mask(&wrapped(&wrapped(&typed))).into_owned();
        let bare = |text: &str| text.replace(['\'', '"', '\\', '*'], "");
        assert_eq!(bare(&masked), bare(&wrapped(&wrapped(&shown))), "{masked}");
    }
}

#[test]
fn a_command_is_the_same_when_only_its_credential_differs() {
    let fingerprint = |arguments: [&str; 4]| {
        let mut lease = command_lease("l", 1, 2);
        lease.command_mut().unwrap().note_text(&text::command_line(&arguments), b"/");
        lease.command().unwrap().fingerprint
    };
    let first = fingerprint(["deploy", "--token", "abc", "web"]);
    for token in ["other", "two words", "it's $5!"] {
        assert_eq!(fingerprint(["deploy", "--token", token, "web"]), first);
    }
    assert_ne!(fingerprint(["deploy", "--token", "abc", "api"]), first);
}

#[test]
fn a_credential_is_masked_before_a_label_is_cut_short() {
    let label = text::label(&format!("{} postgres://app:{}@db", "x".repeat(480), "hunter2".repeat(9)));
    assert!(label.ends_with(" postgres://app:***…"), "{label}");
}

#[test]
fn a_stored_lease_loses_its_credentials_and_nothing_else() {
    let with = |password: &str| {
        let mut lease = command_lease("l", 1, 2);
        let typed = format!("curl \"中\" -u 'me:{password}");
        let detail = Some(format!("Stopped `{typed}`: it's over the cap."));
        lease.terms.stop = Some(Stop { detail, ..Reason::MemoryCap.by("test") });
        (lease.label, lease.command_mut().unwrap().text) = (typed.clone(), typed);
        lease
    };
    let mut lease = with("a\"中");
    let mut json = serde_json::to_vec(&lease).unwrap();
    assert!(overwrite_in_json(&mut json) && !overwrite_in_json(&mut json));
    assert_eq!(serde_json::from_slice::<Lease>(&json).unwrap(), with("******"));
    assert!(mask_lease(&mut lease) && !mask_lease(&mut lease));
    assert_eq!(lease, with(MASK));
    assert_eq!(mask_reference(r#"["s","mysql -pabc"]"#), r#"["s","mysql -p***"]"#);
}

#[test]
fn a_log_is_masked_only_if_it_is_all_our_own_message() {
    let masked = |log: &str| {
        let mut bytes = log.as_bytes().to_vec();
        overwrite_in_log(&mut bytes).then(|| String::from_utf8(bytes).unwrap())
    };
    let log = "ostler: cannot run PGPASSWORD=hunter psql: No such file or directory (os error 2)\n";
    assert_eq!(masked(log), Some(log.replace("hunter", "******")));
    assert_eq!(masked(&format!("output\n{log}")), None);
    assert_eq!(masked(&format!("{log}output\n")), None);
}

proptest! {
    #![proptest_config(seeded())]
    #[test]
    fn any_text_can_be_masked(
        text in r#"(token|password|Authorization|Bearer|curl|mysql|-p|-u|://|@tcp|-----BEGIN |<<<|set_token|auth|sed |pgpass|jdbc:oracle:|</token>|<token>|Name=|Value=|[()\[\]]|[-=:@/'"\\ ,;&?{}#|…中a\n]){0,40}"#,
    ) {
        let mut json = serde_json::to_vec(&serde_json::json!({ "label": text })).unwrap();
        prop_assert_eq!(overwrite_in_json(&mut json), matches!(mask(&text), Cow::Owned(_)));
        prop_assert!(serde_json::from_slice::<serde_json::Value>(&json).is_ok());
    }
}
