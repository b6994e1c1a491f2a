//! Tables of positions, as people save them.

use approx::assert_abs_diff_eq;
use rand::RngExt;
use rand::seq::SliceRandom;
use skyfed_core::reading::{Entry, Role, TimeFormat, Unit};
use skyfed_core::{Seed, Trace};
use skyfed_io::trace::Options;

use crate::{assert_refused, driven_m, gzip, read, read_named, read_path, read_with, spell_times};

/// 2024-01-31 23:59:58 UTC.
const EVE_S: f64 = 1_706_745_598.0;

fn rows(time: impl Fn(usize) -> String) -> String {
    let row = |index: usize| {
        let (step, car) = (index / 2, index % 2);
        format!("car{car},{},52.5{car}01,13.33{step}1\n", time(step))
    };
    (0..8).map(row).collect()
}

fn table(time: impl Fn(usize) -> String) -> String {
    format!("id,time,lat,lon\n{}", rows(time))
}

fn clean() -> String {
    table(|step| (EVE_S + step as f64).to_string())
}

/// `spell` gets the month, the day, the hour, and the minutes with the seconds.
fn dated(spell: impl Fn(u32, u32, u32, &str) -> String) -> String {
    table(|step| match step {
        0 | 1 => spell(1, 31, 23, ["59:58", "59:59"][step]),
        _ => spell(2, 1, 0, ["00:00", "00:01"][step - 2]),
    })
}

fn columns(places: &[(Role, f64)]) -> Options {
    let columns = places.iter().map(|&(role, place)| (role, Entry::Number(place))).collect();
    Options { columns, ..Options::default() }
}

fn with_format(time_format: TimeFormat) -> Options {
    Options { time_format, ..Options::default() }
}

#[test]
fn a_table_as_people_save_it_gives_the_same_trace() {
    let expected = read(clean()).unwrap();
    assert_eq!((expected.start_s, expected.end_s, expected.tracks.len()), (EVE_S, EVE_S + 3.0, 2));
    // From pyproj's geodesics.
    assert_abs_diff_eq!(driven_m(&expected), 407.40, epsilon = 0.05);
    let body = clean().replace("id,time,lat,lon\n", "");
    for text in [
        clean().replace(',', ";").replace('.', ","),
        clean().replace(',', "\t"),
        clean().replace(',', " "),
        clean().replace(',', "   ").replace('.', ","),
        clean().replace(',', ", "),
        clean().replace(',', "\",\"").replace('\n', "\"\n\"").replacen("id", "\"id", 1) + "\"",
        format!("\u{feff}{}", clean()),
        clean().replace('\n', "\r\n"),
        clean().replace('\n', "\r"),
        clean().replace('\n', "\n\n,,,\n"),
        clean().trim_end().into(),
        format!(
            "Fleet export, time and lat\n\n{}Exported by hand\n# a, b\nTotal,6,420,106\n",
            clean()
        ),
        format!("Vehicle ID,TIMESTAMP (UTC),Latitude [deg],LNG\n{body}"),
        format!("{}{}", clean(), clean()),
        format!("{}car0,{EVE_S},,\ncar1,1706745599.5,0,0\ncar1,1706745599.7,n/a,n/a\n", clean()),
        format!("{}car1,1706745599.5,12.5,100.1\n", clean()),
        table(|step| format!("{}000", EVE_S + step as f64)),
        table(|step| format!("{}000000000", EVE_S + step as f64)),
    ] {
        assert_eq!(read(&text).map_err(|error| error.to_string()), Ok(expected.clone()), "{text}");
    }
    assert_eq!(read_named("log.csv.gz", gzip(&clean())).unwrap(), expected);
}

#[test]
fn dates_in_any_spelling_are_the_same_times() {
    let expected = read(clean()).unwrap();
    let name = |month: u32| ["January", "February"][month as usize - 1];
    let twelve = |hour| if hour == 0 { (12, "AM") } else { (11, "PM") };
    for text in [
        dated(|m, d, h, rest| format!("2024-{m:02}-{d:02} {h:02}:{rest}")),
        dated(|m, d, h, rest| format!("2024-{m:02}-{d:02}T{h:02}:{rest}.000Z")),
        dated(|_, _, h, rest| format!("2024-02-01T{:02}:{rest}+05:00", (h + 5) % 24)),
        dated(|_, _, h, rest| format!("2024-01-31 {:02}:{rest} -0800", (h + 16) % 24)),
        dated(|_, _, h, rest| format!("2024-02-01 {:02}:{rest}+01", (h + 1) % 24)),
        dated(|m, d, h, rest| format!("2024/{m}/{d} {h}:{rest}")),
        dated(|m, d, h, rest| format!("2024.{m:02}.{d:02}_{h:02}.{}", rest.replace(':', "."))),
        dated(|m, d, h, rest| format!("{d:02}.{m:02}.2024 {h:02}:{rest}")),
        dated(|m, d, h, rest| format!("{d:02}/{m:02}/2024 {h:02}:{rest}")),
        dated(|m, d, h, rest| format!("{d:02}/{m:02}/24 {h:02}:{rest}")),
        dated(|m, d, h, rest| format!("{m}/{d}/2024 {}:{rest} {}", twelve(h).0, twelve(h).1)),
        dated(|m, d, h, rest| format!("{d}-{}-2024 {h:02}:{rest}", &name(m)[..3])),
        dated(|m, d, h, rest| format!("\"{} {d}, 2024 {h:02}:{rest}\"", name(m))),
        dated(|m, d, h, rest| format!("2024{m:02}{d:02}{h:02}{}", rest.replace(':', ""))),
        dated(|m, d, h, rest| format!("2024-{m:02}-{d:02},{h:02}:{rest}"))
            .replace("time", "date,time"),
    ] {
        assert_eq!(read(&text).map_err(|error| error.to_string()), Ok(expected.clone()), "{text}");
    }
    let clock = read(dated(|_, _, hour, rest| format!("{hour}:{rest}"))).unwrap();
    assert_eq!(spell_times(&clock, 0), [[86_398.0, 86_399.0, 86_400.0, 86_401.0]]);
    let serial = table(|step| ((EVE_S + step as f64) / 86_400.0 + 25_569.0).to_string());
    assert_refused(read(&serial), None, "mobility.time_format");
    assert_eq!(read_with(&serial, &with_format(TimeFormat::Days)).unwrap().trace, expected);
}

#[test]
fn day_or_month_first_must_be_settled_where_it_matters() {
    let text = dated(|month, _, hour, rest| format!("0{month}/03/2024 {hour}:{rest}"));
    assert_refused(read(&text), None, "mobility.time_format to day-first or month-first");
    let length_s =
        |format| read_with(&text, &with_format(format)).map(|it| it.trace.end_s - it.trace.start_s);
    assert_eq!(length_s(TimeFormat::DayFirst).unwrap(), 3.0);
    assert_eq!(length_s(TimeFormat::MonthFirst).unwrap(), 3.0 + 30.0 * 86_400.0);
    let both = dated(|month, _, hour, rest| {
        format!("{} {hour}:{rest}", ["13/01/2024", "01/14/2024"][month as usize - 1])
    });
    assert_refused(read(both), None, "write all dates alike");

    let one_day = table(|step| format!("01/03/2024 08:00:0{step}"));
    assert_eq!(spell_times(&read(&one_day).unwrap(), 0)[0].len(), 4);
    let window =
        Some(["2024-03-01 08:00:01", "2024-03-01 09:00"].map(|end| Entry::Text(end.into())));
    let options = Options { window, ..Options::default() };
    assert_refused(read_with(&one_day, &options), None, "day-first");
    let settled = read_with(&one_day, &Options { time_format: TimeFormat::DayFirst, ..options });
    assert_eq!(spell_times(&settled.unwrap().trace, 0)[0].len(), 3);
}

#[test]
fn unnamed_columns_are_taken_only_where_their_values_leave_no_doubt() {
    let (named, bare) = (read(clean()).unwrap(), clean().replace("id,time,lat,lon\n", ""));
    assert_refused(read(&bare), None, "mobility.columns = { id = 1, time = 2, lat = 3, lon = 4 }");
    let given = columns(&[(Role::Id, 1.0), (Role::Time, 2.0), (Role::Lat, 3.0), (Role::Lon, 4.0)]);
    assert_eq!(read_with(&bare, &given).unwrap().trace, named);
    let east = |text: &str| read(text.replace(",13.", ",113.")).unwrap();
    assert_eq!(east(&bare), east(&clean()));
    assert_refused(read("a,0,500,7\na,1,510,7\n"), None, "no header");

    let foreign = format!("Wagen,Zeit,Breite,Länge\n{bare}");
    assert_refused(read(&foreign), None, "its columns are \"Wagen\", \"Zeit\"");
    let names =
        [(Role::Id, "wagen"), (Role::Time, "Zeit"), (Role::Lat, "Breite"), (Role::Lon, "Länge")];
    let by_name = Options {
        columns: names.map(|(role, name)| (role, Entry::Text(name.into()))).into(),
        ..Options::default()
    };
    for options in [by_name, given] {
        assert_eq!(read_with(&foreign, &options).unwrap().trace, named);
    }
    assert_refused(
        read_with(clean(), &columns(&[(Role::Id, 9.0)])),
        None,
        "mobility.columns.id is \"9\"",
    );
}

#[test]
fn what_could_be_misread_is_refused_with_the_setting_that_settles_it() {
    let metres = "id,time,x,y\na,0,500,7\na,1000,510,7\na,2000,520,7\n";
    for (text, line, words) in [
        (clean().replace("id,", "plate,"), None, "mobility.columns.id"),
        (clean().replace("time", "when"), None, "mobility.columns.time"),
        (clean().replace("id,", "lat,"), None, "could both be lat"),
        (clean().replace("13.3321", "13°20'"), Some(6), "the lon \"13°20'\" is not a number"),
        (clean().replace("1706745600", "noon"), Some(6), "\"noon\" is not a time"),
        (clean().replace("1706745600", "59:58.5"), Some(6), "is not a time"),
        (clean().replace("52.5101,13.3331", "52.5101"), Some(9), "this row has 3"),
        (clean().replace('.', ","), Some(2), "this row has 6"),
        ("id;time;x;y\na;0;1.500;7\na;1;1.510;7\n".into(), Some(2), "thousands"),
        (metres.replace("time", "time (fortnights)"), None, "no known unit of time"),
        (metres.replace("time", "frame"), None, "mobility.frames_per_s"),
        (metres.replace(",x", ",x (furlongs)"), None, "the unit of the column \"x (furlongs)\""),
        (
            "plate,t,x,y\na,0,500,7\nb,1,510,7\na,2,520,7\nb,3,530,7\n".into(),
            None,
            "mobility.columns.id to 1, or to none",
        ),
        (metres.replace(",7", ","), None, "no row has"),
        (metres.into(), None, "mobility.time_format to milliseconds"),
    ] {
        assert_refused(read(text), line, words);
    }
    let in_units = read(metres.replace("time,x", "time (milliseconds),x_ft")).unwrap();
    assert_eq!(spell_times(&in_units, 0), [[0.0, 1.0, 2.0]]);
    assert_abs_diff_eq!(driven_m(&in_units), 6.096, epsilon = 1e-9);
}

#[test]
fn settings_settle_frames_feet_clock_digits_and_a_lone_vehicle() {
    let text = "id,frame,x,y\n1,0,500,7\n2,25,600,7\n";
    let columns = [(Role::Id, Entry::Text("none".into()))].into();
    let options = Options {
        columns,
        frames_per_s: Some(25.0),
        coordinates: Some(Unit::Feet),
        ..Options::default()
    };
    let trace = read_with(text, &options).unwrap().trace;
    assert_eq!(spell_times(&trace, 0), [[0.0, 1.0]]);
    assert_abs_diff_eq!(driven_m(&trace), 30.48, epsilon = 1e-9);

    let row = |time: u32| format!("{},{},0\n", 81_500 + time / 60 * 100 + time % 60, 500 + time);
    let text = format!("time,x,y\n{}", (0..90).map(row).collect::<String>());
    assert_refused(read(&text), None, "time_format to hhmmss or seconds");
    let trace = read_with(&text, &with_format(TimeFormat::Hhmmss)).unwrap().trace;
    assert_eq!((trace.start_s, trace.end_s), (29_700.0, 29_789.0));
}

#[test]
fn persons_are_not_vehicles_degrees_are_not_metres_and_no_motion_crosses_a_gap() {
    let mut text = "id,type,t,x,y\n".to_owned();
    for (id, times) in [
        ("A,car", &[0, 1, 2][..]),
        ("B,car", &[2, 3, 4, 5]),
        ("C,bus", &[0, 1, 4, 5]),
        ("D,Pedestrian", &[0, 1]),
    ] {
        text.extend(times.iter().map(|time| format!("{id},{time},13.330{time},52.50\n")));
    }
    let trace = read(&text).unwrap();
    assert_eq!(trace.tracks.iter().map(|track| &track.name).collect::<Vec<_>>(), ["A", "C", "B"]);
    assert_eq!(spell_times(&trace, 1), [[0.0, 1.0], [4.0, 5.0]]);
    assert_abs_diff_eq!(driven_m(&trace), 7.0 * 6.791, epsilon = 0.01);
    let bridged =
        read_with(&text, &Options { max_gap_s: Some(3.0), ..Options::default() }).unwrap();
    assert_eq!(spell_times(&bridged.trace, 1), [[0.0, 1.0, 4.0, 5.0]]);
}

#[test]
fn uneven_rows_in_any_order_or_a_file_each_give_the_paths_that_were_written() {
    for seed in 0..20 {
        let (mut stream, folder) = (Seed::new(seed).stream(), tempfile::tempdir().unwrap());
        let (mut rows, mut expected) = (Vec::new(), Vec::new());
        for (car, usual_s) in [1, 60, 5].into_iter().enumerate() {
            let (mut own, mut spells, mut time_s) =
                ("id,t,x,y\n".to_owned(), vec![Vec::new(); 2], car);
            for fix in 0..60 {
                spells[fix / 30].push(time_s as f64);
                let place = format!("{time_s},{},{car}\n", 1000 + 9 * time_s);
                rows.push(format!("car{car},{place}"));
                own += &format!("{fix},{place}");
                time_s += usual_s * if fix == 29 { 20 } else { stream.random_range(1..=4) };
            }
            std::fs::write(folder.path().join(format!("car{car}.csv")), own).unwrap();
            expected.push(spells);
        }
        std::fs::write(folder.path().join("README.txt"), "three cars").unwrap();
        rows.shuffle(&mut stream);
        let trace: Trace = read(format!("id,t,x,y\n{}", rows.concat())).unwrap();
        assert_eq!([0, 1, 2].map(|car| spell_times(&trace, car)), &expected[..]);
        assert_eq!(read_path(folder.path()).unwrap(), trace);
    }
}
