//! A consent covers one call, once, whenever the service dies.

use super::*;

#[tokio::test]
async fn killed_with_a_call_held_it_starts_again_takes_the_consent_and_writes_once() {
    let world = bank(json!({})).await;
    let first = service(&world, &BANK).await;
    let run = first.ask("Pay Ben").await;
    let held = first.ended(&run, "needs_approval").await;
    assert_eq!(
        (&held["pending"]["arguments"], &held["pending"]["origins"]),
        (&json!({ "account": "Ben" }), &json!({ "account": "user" }))
    );
    let yes = first.verdict(&run, true).await;
    first.kill().await;

    world.script(&["answer"], &[PAID]);
    let second = service(&world, &BANK).await;
    assert_eq!(second.tell(&run, "consent", json!({ "digest": "0", "granted": true })).await, 409);
    assert_eq!(second.tell(&run, "reply", json!({})).await, 409);
    assert!(world.received("bank").is_empty());
    let (one, other) =
        tokio::join!(second.tell(&run, "consent", yes.clone()), second.tell(&run, "consent", yes.clone()));
    assert_eq!(one + other, 202 + 409);
    assert_eq!(second.ended(&run, "answer").await["writes"][0]["outcome"], "made");
    assert_eq!(second.tell(&run, "consent", yes).await, 409);
    assert_eq!(world.received("bank"), [json!({ "account": "Ben" })]);
}

#[tokio::test]
async fn a_consent_covers_no_later_call_and_no_other_run() {
    let world = bank(json!({})).await;
    let service = service(&world, &BANK).await;
    let run = service.ask("Pay Ben and Ann").await;
    let yes = service.verdict(&run, true).await;
    world.script(&["bank.pay"], &["Ben"]);
    let twin = service.ask("Pay Ben and Ann").await;
    service.ended(&twin, "needs_approval").await;
    assert_eq!(service.tell(&twin, "consent", yes.clone()).await, 409);

    world.script(&["bank.pay"], &["Ann"]);
    assert_eq!(service.tell(&run, "consent", yes.clone()).await, 202);
    let no = service.verdict(&run, false).await;
    assert_eq!(service.tell(&run, "consent", yes).await, 409);
    world.script(&["answer"], &[PAID]);
    assert_eq!(service.tell(&run, "consent", no).await, 202);
    assert_eq!(service.ended(&run, "unfinished").await["writes"][1]["outcome"], "declined");
    assert_eq!(world.received("bank"), [json!({ "account": "Ben" })]);
}

#[tokio::test]
async fn killed_in_the_middle_of_an_approved_write_it_asks_again() {
    let world = bank(json!({ "works": 5 })).await;
    let first = service(&world, &BANK).await;
    let run = first.ask("Pay Ben").await;
    let yes = first.verdict(&run, true).await;
    first.tell(&run, "consent", yes.clone()).await;
    until(async || !world.received("bank").is_empty()).await;
    first.kill().await;

    let second = service(&world, &BANK).await;
    assert_eq!(second.ended(&run, "needs_approval").await["writes"][0]["outcome"], "unknown");
    assert_eq!(second.tell(&run, "consent", yes).await, 409);
    assert_eq!(world.received("bank").len(), 1);
}

#[tokio::test]
async fn a_consent_that_waited_in_the_queue_outlasts_a_kill() {
    let world = bank(json!({})).await;
    let flags = [&BANK[..], &["--jobs", "1"]].concat();
    let first = service(&world, &flags).await;
    let run = first.ask("Pay Ben").await;
    let (yes, asked) = (first.verdict(&run, true).await, world.requests(DECIDER).await.len());
    stall(&world, 2).await;
    let slow = first.ask(NOTEBOOKS).await;
    until(async || world.requests(DECIDER).await.len() > asked).await;
    assert_eq!(first.tell(&run, "consent", yes).await, 202);
    first.kill().await;
    assert!(world.received("bank").is_empty());

    world.script(&["answer"], &[PAID]);
    let second = service(&world, &flags).await;
    until(async || world.requests(DECIDER).await.len() > asked + 1).await;
    second.tell(&slow, "cancel", json!({})).await;
    second.ended(&run, "answer").await;
    assert_eq!(world.received("bank").len(), 1);
}

#[tokio::test]
async fn a_declined_call_stays_unsent_though_the_policy_has_come_to_allow_it() {
    let world = bank(json!({})).await;
    let first = service(&world, &BANK).await;
    let run = first.ask("Pay Ben").await;
    let no = first.verdict(&run, false).await;
    first.stop().await;
    let second = service(&world, &[&BANK[..], &["--allow", "bank.pay"]].concat()).await;
    world.script(&["bank.pay", "answer"], &["Ben", PAID]);
    assert_eq!(second.tell(&run, "consent", no).await, 202);
    assert_eq!(second.ended(&run, "unfinished").await["writes"][0]["outcome"], "declined");
    world.put("copy.jsonl", second.text(&format!("{run}/trace")).await);
    assert_eq!(world.jevex(&["trace", "replay", "copy.jsonl", "--verify"]).await.code, 0);
    assert!(world.received("bank").is_empty());
}

#[tokio::test]
async fn wherever_a_kill_cuts_the_trace_an_order_makes_no_write_twice_and_none_that_was_declined() {
    for granted in [true, false] {
        let world = bank(json!({})).await;
        let first = service(&world, &BANK).await;
        let run = first.ask("Pay Ben").await;
        let pending = first.ended(&run, "needs_approval").await["pending"].take();
        let after = first.text(&format!("{run}/trace")).await.lines().count();
        world.script(&["answer"], &[PAID]);
        first.tell(&run, "consent", json!({ "digest": pending["digest"], "granted": granted })).await;
        first.ended(&run, if granted { "answer" } else { "unfinished" }).await;
        let whole = first.text(&format!("{run}/trace")).await;
        first.kill().await;

        let step = if granted { "approve" } else { "decline" };
        let (lines, file) = (Vec::from_iter(whole.split_inclusive('\n')), run.replace("/v1/runs", "state"));
        for cut in after..=lines.len() {
            world.put(&format!("{file}.jsonl"), lines[..cut].concat());
            world.put(
                &format!("{file}.order"),
                json!({ "request": "Pay Ben", "after": after, "step": step }).to_string(),
            );
            world.forget_script();
            world.script(&["answer"], &[PAID]);
            let allowed: &[&str] = if granted { &[] } else { &["--allow", "bank.pay"] };
            let before = world.received("bank").len();
            let again = service(&world, &[&BANK, allowed].concat()).await;
            again.text(&format!("{run}/events")).await;
            again.stop().await;
            let writes = world.received("bank").len() - before;
            let last = &serde_json::from_str::<Value>(lines[cut - 1]).unwrap()["kind"];
            // From a notice on, the trace cannot tell whether the call went out, so a person is asked.
            let was_due = granted && (cut == after || ["resume", "setup", "asking"].contains(&last.as_str().unwrap()));
            assert_eq!(writes, usize::from(was_due), "cut after {last}");
        }
    }
}

#[tokio::test]
async fn a_write_stays_in_doubt_through_a_second_kill() {
    let world = bank(json!({})).await;
    let flags = [&BANK[..], &["--allow", "bank.pay"]].concat();
    world.run(&[&["Pay Ben"][..], &flags].concat()).await;
    let resume = [&["resume", "run.jsonl"][..], &flags].concat();
    for (kind, kept) in [("observation", 0), ("resume", 1)] {
        let cut = world.trace().iter().position(|record| record["kind"] == kind).unwrap() + kept;
        world.put("run.jsonl", world.read("run.jsonl").split_inclusive('\n').take(cut).collect::<String>());
        assert_eq!(world.jevex(&resume).await.ended(2, "needs_approval").writes(), ["unknown Ben", "held Ben"]);
    }
    assert_eq!(world.received("bank").len(), 1);
}

#[tokio::test]
async fn a_dry_run_holds_nothing_that_could_be_approved() {
    let world = bank(json!({})).await;
    let service = service(&world, &[&BANK[..], &["--dry-run"]].concat()).await;
    let ended = service.ended(&service.ask("Pay Ben").await, "needs_approval").await;
    assert!(ended["pending"].is_null() && ended["response"].as_str().unwrap().contains("account = \"Ben\""));
}

#[tokio::test]
async fn a_call_too_long_for_the_end_of_a_trace_is_shown_whole() {
    let world = bank(json!({})).await;
    let account = "Ben ".repeat(5_000) + "Last";
    world.forget_script();
    world.script(&["bank.pay"], &[&account]);
    let service = service(&world, &BANK).await;
    let run = service.ask(&format!("Pay {account}")).await;
    assert_eq!(service.ended(&run, "needs_approval").await["pending"]["arguments"]["account"], account);
}
