//! A process's arguments and environment as macOS gives them: a count, the program's path, padding,
//! that many arguments, and the variables, each ended by a zero.

#[derive(Debug, Default, PartialEq)]
pub struct StartArea {
    pub arguments: Vec<String>,
    /// The system leaves them out for its own programs.
    pub variables: Vec<String>,
}

pub fn parse(bytes: &[u8]) -> StartArea {
    let Some((count, rest)) = bytes.split_first_chunk() else { return StartArea::default() };
    let count = usize::try_from(i32::from_ne_bytes(*count)).unwrap_or(0);
    let words = rest.split(|byte| *byte == 0).skip(1).skip_while(|word| word.is_empty());
    let mut words = words.map(|word| String::from_utf8_lossy(word).into_owned());
    let mut arguments: Vec<String> = words.by_ref().take(count).collect();
    // A program that sets its title writes it over its arguments, and fills the rest with zeroes.
    if arguments.iter().skip(1).all(String::is_empty) {
        arguments.truncate(1);
    }
    let variables = words.skip_while(String::is_empty).take_while(|word| !word.is_empty()).collect();
    StartArea { arguments, variables }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn area(count: i32, text: &str) -> StartArea {
        parse(&[&count.to_ne_bytes(), text.as_bytes()].concat())
    }

    #[test]
    fn an_argument_that_looks_like_a_variable_is_not_one() {
        let found = area(3, "/usr/bin/env\0\0\0\0env\0\0MARK=1\0HOME=/u\0\0\0stack_guard=0\0");
        assert_eq!(found.arguments, ["env", "", "MARK=1"]);
        assert_eq!(found.variables, ["HOME=/u"]);
    }

    #[test]
    fn a_title_hides_no_variable() {
        // In place of "node\0/usr/bin/npm\0run\0dev\0", whose rest libuv fills with zeroes.
        let found = area(4, &format!("/usr/bin/node\0\0\0{:\0<26}MARK=1\0\0ptr_munge=\0", "npm run dev"));
        assert_eq!(found.arguments, ["npm run dev"]);
        assert_eq!(found.variables, ["MARK=1"]);
    }

    #[test]
    fn a_cut_off_area_gives_what_there_is() {
        assert_eq!(parse(b"\x01"), StartArea::default());
        assert_eq!(area(9, "/bin/sh\0sh").arguments, ["sh"]);
    }
}
