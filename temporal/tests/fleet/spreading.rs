//! Batches and extractions.

use std::time::Duration;

use serde_json::json;

use crate::ALLOWED;
use crate::lab::Lab;

#[tokio::test]
async fn a_batch_spreads_and_no_row_runs_again() {
    let lab = Lab::new(Duration::from_millis(200), 0.0).await;
    let workers = tokio::join!(lab.worker(1, &ALLOWED), lab.worker(1, &ALLOWED));
    let twice = r#"{"id": 12345678901234567890123, "request": "Pay AC9"}"#;
    lab.put("rows.txt", format!("Pay AC1\n\n{twice}\n{twice}\nPay AC2\n"));
    let first = lab.client(&["batch", "rows.txt", "--id", "all"]).await;
    first.ended(0, "answer");
    assert_eq!(Vec::from_iter(first.lines().iter().map(|row| row["line"].as_u64().unwrap())), [1, 3, 4, 5]);
    assert!(first.stdout.contains(r#""id":12345678901234567890123,"#));
    assert!(workers.0.said().contains("answer") && workers.1.said().contains("answer"));

    lab.put("rows.txt", "Pay AC3\nPay AC2\n");
    let second = lab.client(&["batch", "rows.txt", "--id", "all"]).await;
    assert!(second.code == 0 && second.stderr.contains("1 of the results come from an earlier command"));
    let mut paid = lab.paid();
    paid.sort();
    assert_eq!(paid, ["AC1", "AC2", "AC3", "AC9"]);
}

#[tokio::test]
async fn an_extraction_reads_a_file_again_only_once_it_has_changed() {
    let lab = Lab::new(Duration::ZERO, 0.0).await;
    for n in 1..=5 {
        lab.put(&format!("documents/{n}.txt"), format!("Invoice for AC{n} today."));
    }
    lab.put("documents/6.pdf", "not a PDF");
    lab.put("schema.json", json!({ "properties": { "account": { "type": "string" } } }));
    let _workers = tokio::join!(lab.worker(1, &[]), lab.worker(1, &[]));
    let all = lab.client(&["extract", "schema.json"]).await;
    let records = all.lines();
    assert_eq!((all.code, records.len(), lab.model_calls().await), (2, 6, 5), "{}", all.stderr);
    assert_eq!((&records[4]["account"], &records[5]["_status"]), (&json!("AC5"), &json!("unreadable")));

    lab.put("documents/2.txt", "Invoice for AC22 today.");
    let some = lab.client(&["extract", "schema.json", "--files", "*.txt", "--format", "csv"]).await;
    assert_eq!((some.code, lab.model_calls().await), (0, 6));
    assert!(some.stdout.lines().nth(2).unwrap().starts_with("2.txt,AC22,ok"), "{}", some.stdout);
    lab.client(&["extract", "schema.json", "--files", "*.docx"]).await.failed_with("no file matches");
}
