//! An outside database, and a folder of CCR files.

use heptad_integration_tests::Kind;

use super::*;

const TABLES: &str = "
    create schema lis;
    create table lis.results (key serial, mrn text, owner text, loinc text, name text, value numeric, unit text,
        drawn timestamp, deleted boolean default false);
    insert into lis.results (mrn, owner, loinc, name, value, unit, drawn) values
        ('P1', 'P1', '2823-3', 'Potassium', 4.50, 'mmol/L', '2026-01-05 08:15'),
        ('P1', 'P1', '2951-2', 'Sodium', 140, 'mmol/L', '2026-01-05 08:15'),
        ('P1', 'P1', '2075-0', 'Chloride', 101, 'mmol/L', null),
        ('O''2', 'O''2', '2951-2', 'Sodium', 132, 'mmol/L', '2026-01-06 09:00');
    create view lis.allergies as select 1 as id, 'P1' as patient, 'Latex' as display, 'severe' as severity, 'Hives' as reaction;
    create view lis.shots as select 1 as id, 'P1' as patient, '08' as code, 'CVX' as system, date '2025-01-01' as time";

#[tokio::test]
async fn an_outside_database_is_followed_and_its_faults_archive_nothing() {
    let clinic = Clinic::new(" {}").await;
    clinic.sql(TABLES).await;
    let url = clinic.url(Kind::Postgres);
    clinic.configure(&Clinic::yaml(&format!(
        "
  sync:
    zone: America/New_York
    handlers:
      - labs:
          authority: EXAMPLE
          archive_missing: true
          postgres:
            url: {url}
            query: select * from lis.results where mrn = $1;
            columns: {{ id: key, patient: Owner, code: loinc, display: name, time: drawn, withdrawn: deleted }}
      - allergies: {{ authority: EXAMPLE, postgres: {{ url: '{url}', query: select * from lis.allergies where patient = $1 }} }}
      - immunizations: {{ authority: EXAMPLE, postgres: {{ url: '{url}', query: select * from lis.shots where patient = $1 }} }}"
    )));
    clinic.start_all();
    clinic.drained().await;
    clinic.admit("P1", "sync").await;
    clinic.admit("O'2", "sync").await;
    assert_eq!(clinic.sync().await, "6 added");
    assert_eq!(clinic.sync().await, "6 unchanged");
    assert_eq!(clinic.chart("O'2", "/effectiveDateTime").await, ["2026-01-06T09:00:00-05:00"]);
    assert!(clinic.run(&["records", "show", "P1"]).await.contains("4.50 mmol/L"));
    clinic.validate(&["P1"]).await;

    clinic.sql("alter table lis.results rename to away").await;
    let run = clinic.json(&["jobs", "run", "sync"]).await;
    assert_eq!(counts(&run), "2 unchanged, 2 failed");
    assert!(reasons(&run).contains("lis.results"), "{run}");

    // The other patient's answer is now empty, and this one's has a stranger's row.
    clinic.sql("alter table lis.away rename to results; update lis.results set mrn = 'P1'").await;
    let run = clinic.json(&["jobs", "run", "sync"]).await;
    assert_eq!(
        (&*counts(&run), &*reasons(&run)),
        ("5 unchanged, 1 failed", "a document's patient is not the record's")
    );

    clinic
        .sql("update lis.results set value = 5 where key = 1; update lis.results set deleted = true where key = 2;
              delete from lis.results where key > 2")
        .await;
    assert_eq!(clinic.sync().await, "1 updated, 2 unchanged, 2 archived");
    assert_eq!(clinic.chart("P1", VALUE).await, ["5"]);
    assert_eq!(clinic.chart("O'2", VALUE).await, ["132"]);
}

const CCR: &str = include_str!("summary.ccr.xml");

#[tokio::test]
async fn ccr_files_are_read_within_bounds_and_the_latest_stands() {
    let handler =
        |kind| format!("\n      - {kind}: {{ authority: EXAMPLE, ccr: {{ path: ccr, max_bytes: 20kB }} }}");
    let handlers = ["labs", "allergies", "immunizations"].map(handler).concat();
    let clinic = Clinic::start(&format!("\n  sync:\n    handlers:{handlers}")).await;
    clinic.admit("P1", "sync").await;
    assert!(reasons(&clinic.json(&["jobs", "run", "sync"]).await).contains("cannot read"));

    clinic.write("ccr/b.xml", CCR);
    clinic.write("ccr/stranger.xml", CCR.replace(">P1<", ">P2<").replace("5.60", "9.9"));
    assert_eq!(clinic.sync().await, "4 added");
    assert_eq!(clinic.chart("P1", VALUE).await, ["139", "5.6"]);
    assert_eq!(clinic.chart("P1", "/reaction/0/manifestation/0/text").await, ["Hives"]);
    clinic.validate(&["P1"]).await;

    // A later summary, saved by Windows, corrects one result and has other object ids.
    let later = CCR
        .replace("2026-01-06T", "2026-02-06T")
        .replace("5.60", "4.6")
        .replace(">OBJ", ">NEW")
        .replace('\n', "\r\n");
    clinic.write(
        "ccr/A.XML",
        Vec::from_iter(format!("\u{feff}{later}").encode_utf16().flat_map(u16::to_le_bytes)),
    );
    assert_eq!(clinic.sync().await, "1 updated, 3 unchanged");

    let doctype = "<!DOCTYPE r [<!ENTITY x SYSTEM \"b.xml\">]>\n<ContinuityOfCareRecord ";
    clinic.write("ccr/c.xml", CCR.replace("<ContinuityOfCareRecord ", doctype).replace("5.60", "&x;"));
    clinic.write("ccr/d.xml", CCR.to_owned() + &" ".repeat(20_000));
    clinic.write("ccr/e.xml", "<a>".repeat(100) + &"</a>".repeat(100));
    let run = clinic.json(&["jobs", "run", "sync"]).await;
    assert_eq!(counts(&run), "4 unchanged, 9 failed");
    assert!(["DOCTYPE", "max_bytes", "nested"].iter().all(|cause| reasons(&run).contains(cause)), "{run}");
    assert_eq!(run["failures"][0]["item"], "c.xml");
    assert_eq!(clinic.chart("P1", VALUE).await, ["139", "4.6"]);
}
