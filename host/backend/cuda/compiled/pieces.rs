//! The PTX functions that `warpvec-kernels` has compiled, ready to be pasted.
//!
//! The driver does not inline a call, which makes a kernel five times as slow. So a function's body
//! goes into a scope of its own, with moves in place of its accesses to parameters.

use std::fmt::Write;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;

const PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/pieces.ptx"));
const FUNCTION: &str = ".visible .func ";
const RESULT: &str = "func_retval0";

/// A register of the kernel that is being written, or a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Value {
    Narrow(u32),
    Wide(u32),
    Constant(u64),
}

impl std::fmt::Display for Value {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Narrow(number) => write!(formatter, "%n{number}"),
            Self::Wide(number) => write!(formatter, "%w{number}"),
            Self::Constant(bits) => write!(formatter, "{bits:#x}"),
        }
    }
}

impl From<u32> for Value {
    fn from(number: u32) -> Self {
        Self::Constant(number.into())
    }
}

#[derive(Debug)]
enum Line {
    Plain(&'static str),
    /// Reads the parameter with this index into a register of the piece.
    Read {
        register: &'static str,
        parameter: usize,
    },
    /// Sets the word of the result with this index.
    Write {
        source: &'static str,
        is_wide: bool,
        word: usize,
    },
    Return,
}

#[derive(Debug)]
pub(super) struct Piece {
    parameters: usize,
    lines: Vec<Line>,
}

/// What every kernel's PTX starts with: the version, the target and shared memory.
pub(super) fn declarations() -> &'static str {
    let before = PTX.split(FUNCTION).next().unwrap_or_default();
    // Without the fingerprint line, the driver's cache keeps the kernels that did not change.
    before.split_once('\n').map_or(before, |(_, rest)| rest)
}

pub(super) fn all() -> &'static FxHashMap<&'static str, Piece> {
    static PIECES: LazyLock<FxHashMap<&str, Piece>> = LazyLock::new(|| {
        let parse = |text| {
            Piece::parse(text).unwrap_or_else(|| panic!("a piece cannot be pasted:\n{text}"))
        };
        PTX.split(FUNCTION).skip(1).map(parse).collect()
    });
    &PIECES
}

impl Piece {
    fn parse(text: &'static str) -> Option<(&'static str, Self)> {
        let (signature, body) = text.split_once("\n{\n")?;
        let signature = signature
            .split_once(RESULT)
            .map_or(Some(signature), |(_, rest)| Some(rest.split_once(')')?.1))?;
        let (name, parameters) = signature.trim_start().split_once('(')?;
        let statements = body.split_once("\n}")?.0.lines().map(str::trim);
        let lines =
            statements.filter(|line| !line.is_empty() && !line.starts_with("//")).map(Line::parse);
        Some((
            name,
            Self {
                parameters: parameters.matches(".param").count(),
                lines: lines.collect::<Option<_>>()?,
            },
        ))
    }

    /// For each word of the result, whether it is wide.
    pub fn results(&self) -> [Option<bool>; 2] {
        let mut results = [None; 2];
        for line in &self.lines {
            if let &Line::Write { is_wide, word, .. } = line {
                results[word] = Some(is_wide);
            }
        }
        results
    }

    pub fn paste(
        &self,
        text: &mut String,
        arguments: &[Value],
        results: &[Value],
    ) -> std::fmt::Result {
        assert_eq!(arguments.len(), self.parameters);
        writeln!(text, "{{")?;
        for (index, line) in self.lines.iter().enumerate() {
            match *line {
                Line::Plain(statement) => writeln!(text, "{statement}"),
                Line::Read { register, parameter } => {
                    let bits = if is_wide_register(register) { 64 } else { 32 };
                    writeln!(text, "mov.b{bits} {register}, {};", arguments[parameter])
                }
                Line::Write { source, is_wide: true, word } => {
                    writeln!(text, "mov.b64 {}, {source};", results[word])
                }
                Line::Write { source, word, .. } if is_wide_register(source) => {
                    writeln!(text, "cvt.u32.u64 {}, {source};", results[word])
                }
                Line::Write { source, word, .. } => {
                    writeln!(text, "mov.b32 {}, {source};", results[word])
                }
                Line::Return if index + 1 == self.lines.len() => Ok(()),
                Line::Return => writeln!(text, "bra $RETURN;"),
            }?;
        }
        let returns_early =
            self.lines[..self.lines.len() - 1].iter().any(|line| matches!(line, Line::Return));
        writeln!(text, "{}}}", if returns_early { "$RETURN:\n" } else { "" })
    }
}

fn is_wide_register(name: &str) -> bool {
    name.starts_with("%rd")
}

impl Line {
    /// `None` for what pasting could get wrong.
    fn parse(statement: &'static str) -> Option<Self> {
        let (instruction, operands) =
            statement.split_once(char::is_whitespace).unwrap_or((statement, ""));
        let operands = || operands.trim().strip_suffix(';')?.split_once(", ");
        let place = |text: &'static str| {
            let inner = text.strip_prefix('[')?.strip_suffix(']')?;
            inner
                .split_once('+')
                .map_or(Some((inner, 0)), |(name, offset)| Some((name, offset.parse().ok()?)))
        };
        let is_wide = instruction.ends_with("64");
        match instruction {
            "ld.param.b32" | "ld.param.b64" => {
                let (register, from) = operands()?;
                let (name, _) = place(from)
                    .filter(|&(_, offset)| offset == 0 && is_wide == is_wide_register(register))?;
                Some(Self::Read {
                    register,
                    parameter: name.rsplit_once("_param_")?.1.parse().ok()?,
                })
            }
            "st.param.b32" | "st.param.b64" => {
                let (to, source) = operands()?;
                let (_, offset): (_, usize) = place(to)
                    .filter(|&(name, offset)| name == RESULT && matches!(offset, 0 | 8))?;
                Some(Self::Write { source, is_wide, word: offset / 8 })
            }
            "ret;" => Some(Self::Return),
            _ => (!["param", ".local", "call", "ret;"].iter().any(|word| statement.contains(word)))
                .then_some(Self::Plain(statement)),
        }
    }
}
