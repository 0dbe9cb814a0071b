use proptest::prelude::*;
use trellium_io::{ColumnKind, Decimal, Error, MAX_COLUMNS, Table, TableOptions, Text};

use crate::{Pipe, seeded};

fn read(contents: &str) -> Result<Table, Error> {
    TableOptions::new().read(Text::new("f", contents))
}

fn cells(table: &Table) -> Vec<Vec<String>> {
    table.rows().map(|row| row.cells().map(str::to_owned).collect()).collect()
}

fn fruit(contents: &str) -> Result<(Vec<String>, Vec<f64>), Error> {
    let table = read(contents)?;
    let [name, price, stock] = ["name", "unit_price", "stock"].map(|n| table.header().find(n));
    Ok((table.cells(name?).map(str::to_owned).collect(), table.numbers(&[price?, stock?])?))
}

#[test]
fn every_form_gives_the_clean_table() {
    const CLEAN: &str = "name,unit_price,stock\nred fig,1.5,3\nplum,-2.25,40\n";
    let forms = [
        CLEAN.to_owned(),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', ";"),
        CLEAN.replace(',', "|"),
        CLEAN.replace(',', ";").replace('.', ","),
        CLEAN.replace(',', " , ").replace('\n', " \n"),
        CLEAN.replace('\n', ",\n"),
        CLEAN.replace('\n', "\n\n  \n,,\n"),
        CLEAN.replace('-', "−").replace("40", "4.0E+01"),
        CLEAN.replace("name,unit_price", "NAME,Unit Price"),
        CLEAN.replace("1.5", "\"1,5\"").replace("-2.25", " \"-2,25\""),
        CLEAN.replace("stock\n", "stock\n-,-,-\n"),
        CLEAN.replace("stock\n", "stock\n---,---,---\n").replace(',', " | "),
        format!("{CLEAN}Total,-0.75,43\n"),
        format!("sep=;\n{}", CLEAN.replace(',', ";")),
        format!("Fruit prices\n\n{CLEAN}"),
        format!("Fruit prices,,\n,,\n{CLEAN}"),
        format!("# made by a script, on Monday, at noon\n{CLEAN}"),
        format!("Exported:,2024-01-02\nBy:,shop\n\n{CLEAN}"),
        "\"name\",\"unit_price\",\"stock\"\n\"red fig\",\"1.5\",\"3\"\n\"plum\",-2.25,40".into(),
        ",name,unit_price,stock\n0,red fig,1.5,3\n1,plum,-2.25,40\n".into(),
        "stock,unit_price,name\n3,1.5,red fig\n40,-2.25,plum\n".into(),
        "name  unit_price stock\n \"red fig\" 1.5   3\nplum -2.25 40\n".into(),
    ];
    for form in forms {
        let expected = (vec!["red fig".to_owned(), "plum".to_owned()], vec![1.5, 3.0, -2.25, 40.0]);
        assert_eq!(fruit(&form).map_err(|error| error.to_string()), Ok(expected), "{form}");
    }
}

#[test]
fn faults_name_their_line_and_cause() {
    for (rows, start, cause) in [
        ("", "f: ", "no rows"),
        ("a,1,2\nb,n.a.,2\n", "f:3: ", "\"unit_price\" holds \"n.a.\", expected a number"),
        ("a,1,2\nb,inf,2\n", "f:3: ", "finite"),
        ("a,1,2\nb,1\nc,1,2\n", "f:3: ", "2 cells, expected 3"),
        ("a,1,2\n\n\"b\nb\",1,2\nc,1,2,3\n", "f:6: ", "4 cells, expected 3"),
        ("a,1,2\n\"b,1,2\nc,1,2\n", "f:3: ", "quote"),
        ("a,1,2\n\"b,1,2\n\"c\",1,2\n", "f:3: ", "quote"),
        ("a,\"1,250\",2\n", "f:2: ", "only one way"),
        ("a,\"1,5\",2\nb,\"2,5\",2\nb,1.25,2\n", "f:4: ", "decimal comma"),
        ("a,$5,2\nb,5 kg,2\n", "f:2: ", "unit"),
        ("a,1,2\nsee below\nb,3,4\n", "f:3: ", "1 cells"),
    ] {
        let message = fruit(&format!("name,unit_price,stock\n{rows}")).unwrap_err().to_string();
        assert!(message.starts_with(start) && message.contains(cause), "{rows}: {message}");
    }
    for (contents, cause) in [
        ("\n \n".to_owned(), "empty"),
        ("a,b,a\n1,2,3\n".to_owned(), "two columns"),
        ("a,b\n1,2\n".to_owned(), "the columns are \"a\", \"b\""),
        ("1,".repeat(MAX_COLUMNS) + "1", "limit"),
    ] {
        assert!(fruit(&contents).unwrap_err().to_string().contains(cause), "{cause}");
    }
}

#[test]
fn a_header_is_told_from_data() {
    for (contents, names, rows) in [
        ("1.5,2\n3,4\n", &["1", "2"][..], 2),
        ("1,5;2,5\n3,5;4,5\n", &["1", "2"], 2),
        ("1.5\n2.5\n", &["1"], 2),
        ("x\n1,5\n2,5\n", &["x"], 2),
        ("1,2,\n3,4,5\n6,7,8\n", &["1", "2", "3"], 3),
        ("NA,2\n3,4\n", &["1", "2"], 2),
        ("5.1,3.5,setosa\n4.9,3.0,setosa\n", &["1", "2", "3"], 2),
        ("1.5,oops,2.5\n1,2,3\n", &["1", "2", "3"], 2),
        ("2024-01-02,3\n2024-01-03,4\n", &["1", "2"], 2),
        ("0,1\n0.5,0.25\n", &["0", "1"], 1),
        ("0,1\n1,0\n", &["1", "2"], 2),
        (",0,1\n0,5,6\n", &["column 1", "0", "1"], 1),
        ("rank,2019,2020\n1,5.5,6\n", &["rank", "2019", "2020"], 1),
        ("# x y\n1.0e0  2.0e0\n3 4\n", &["x", "y"], 2),
        ("# x,y\n1.5,2\n", &["x", "y"], 1),
        ("# of rooms,y\n1.5,2\n", &["# of rooms", "y"], 1),
        ("label,text\nyes,a; b; c\nno,d; e; f\n", &["label", "text"], 2),
        ("label\ttext\nyes\ta, b\nno\tc, d\n", &["label", "text"], 2),
        ("some text\nhello there\nwell, well\nbye now\n", &["some text"], 3),
    ] {
        let table = read(contents).unwrap_or_else(|error| panic!("{contents}: {error}"));
        assert_eq!((table.header().names(), table.len()), (&to_strings(names)[..], rows));
    }
}

fn to_strings(words: &[&str]) -> Vec<String> {
    words.iter().map(|&word| word.to_owned()).collect()
}

#[test]
fn options_overrule_the_guesses() {
    let options = TableOptions::new().separator(b';').header(true).decimal(Decimal::Comma);
    let table = options.read(Text::new("f", "1;2\n1,250;NA\n")).unwrap();
    assert_eq!(
        (table.row(0).number(0).unwrap(), table.row(0).number(1).unwrap()),
        (Some(1.25), None)
    );
    let gaps =
        TableOptions::new().keep_empty_rows().read(Text::new("f", "a,b\n1,2\n,\n\n3,4\n,\n"));
    assert_eq!(cells(&gaps.unwrap()), [["1", "2"], ["", ""], ["3", "4"]]);
}

#[test]
fn columns_are_recognised() {
    use ColumnKind::{Category, Clock, Date, Empty, Index, Number, Text};
    for (name, column, kind) in [
        ("x", "1|oops|3.5|NA|2", Number),
        ("x", "$1|$2|12 kg|(4)|5%", Number),
        ("x", "1st|2nd|3rd|1st|2nd", Category),
        ("x", "red wine|old oak|a fig|two pears|no more", Text),
        ("x", "0|15|30|45|60", Clock),
        ("due_date", "5.5|3|8|1|2", Number),
        ("x", "20240131|20231201|20240229|20240101|20240102", Date),
        ("x", "10-19|20-29|10-19|30-39|40-49", Category),
        ("x", "1|2|3|4|5", Index),
        ("", "7|3|9|1|4", Index),
        ("user_id", "a7|a3|a9|a1|a4", Index),
        ("user_id", "7|7|9|1|4", Number),
        ("x", "2024-01-02|31/01/2024|31 Jan 2024|1959Q1|2024-01-02T10:00:00Z", Date),
        ("year", "1959|1959|1960|1960|1961", Date),
        ("time", "5|3|8|1|2", Number),
        ("x", "|NA|?|null|n/a", Empty),
    ] {
        let rows: String = column.split('|').map(|cell| format!("{cell},a\n")).collect();
        assert_eq!(read(&format!("{name},y\n{rows}")).unwrap().kind(0), kind, "{name}: {column}");
    }
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn what_csv_writes_is_read_back_whole_or_streamed(
        rows in prop::collection::vec(["x[a,;\"\n é]{0,5}y", "[0-9]{1,3}", "[a-c]{0,70}"], 1..8),
        piece in 1..200usize,
    ) {
        let mut writer = csv::Writer::from_writer(b"first,second,third\n".to_vec());
        rows.iter().for_each(|row| writer.write_record(row).unwrap());
        let bytes = writer.into_inner().unwrap();
        let whole = TableOptions::new().read(Text::new("f", bytes.clone())).unwrap();
        prop_assert_eq!(cells(&whole), rows.clone());
        let stream = Text::from_reader("f", Pipe::new(&bytes, piece), None).streaming();
        let pieces = TableOptions::new().separator(b',').header(true).quotes(true).open(stream).unwrap();
        prop_assert_eq!(pieces.flat_map(|piece| cells(&piece.unwrap())).collect::<Vec<_>>(), rows);
    }

    #[test]
    fn any_text_is_a_table_or_an_error(
        contents in "([a1,;\t\"\n #.é−-]|sep=|2020|NA){0,40}", keep: bool
    ) {
        let options = if keep { TableOptions::new().keep_empty_rows() } else { TableOptions::new() };
        match options.read(Text::new("f", contents)) {
            Ok(table) => for column in 0..table.header().len() {
                let is_empty = table.kind(column) == ColumnKind::Empty;
                let numbers = table.numbers(&[column]);
                prop_assert_eq!(numbers.is_ok_and(|all| all.iter().all(|x| x.is_nan())), is_empty);
            },
            Err(error) => prop_assert!(error.to_string().starts_with("f:")),
        }
    }
}
