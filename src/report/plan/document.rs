//! A plan as a sequence of blocks, and its layout for a terminal.

use crate::format::{escape_control_characters, format_table};
use crate::plan::PlanTarget;

/// Tables are truncated to this many rows. The JSON output has all of them.
const MAX_ROWS: usize = 15;
/// Paragraphs are wrapped at this many bytes.
const LINE_WIDTH: usize = 100;

#[derive(Default)]
pub struct PlanDocument {
    pub(in crate::report) blocks: Vec<DocumentBlock>,
}

/// Its texts are free of control characters, and enclose commands in backticks.
pub enum DocumentBlock {
    Paragraph(String),
    Warning(String),
    /// The first column is left-aligned, and the others are right-aligned.
    Table {
        header: Vec<&'static str>,
        rows: Vec<Vec<String>>,
        /// Includes the rows beyond `MAX_ROWS`.
        row_count: usize,
    },
    Commands(String),
}

impl PlanDocument {
    pub fn add_paragraph(&mut self, text: impl AsRef<str>) {
        self.blocks
            .push(DocumentBlock::Paragraph(text.as_ref().into()));
    }

    pub fn add_warning(&mut self, text: String) {
        self.blocks.push(DocumentBlock::Warning(text));
    }

    pub fn add_table<const N: usize>(
        &mut self,
        header: [&'static str; N],
        rows: impl ExactSizeIterator<Item = [String; N]>,
    ) {
        self.blocks.push(DocumentBlock::Table {
            header: header.into(),
            row_count: rows.len(),
            rows: rows.take(MAX_ROWS).map(Vec::from).collect(),
        });
    }

    pub fn add_commands(&mut self, commands: &str) {
        self.blocks.push(DocumentBlock::Commands(commands.into()));
    }

    /// Separates the blocks by blank lines.
    pub fn into_string(self) -> String {
        let blocks: Vec<_> = self.blocks.into_iter().map(format_block).collect();
        blocks.join("\n\n")
    }
}

fn format_block(block: DocumentBlock) -> String {
    match block {
        DocumentBlock::Paragraph(text) => wrap_text(&text),
        DocumentBlock::Warning(text) => wrap_text(&format!("WARNING: {text}")),
        DocumentBlock::Table {
            header,
            rows,
            row_count,
        } => {
            let mut text = format_table(&header, 1..header.len(), rows.into_iter());
            if row_count > MAX_ROWS {
                text += &format!("\nand {} more, which --json lists", row_count - MAX_ROWS);
            }
            indent_lines(&text, "  ")
        }
        // The indentation distinguishes commands from paragraphs, and does not affect the shell.
        DocumentBlock::Commands(commands) => indent_lines(&commands, "    "),
    }
}

/// Returns the shell command that runs `subcommand` on `target`.
pub fn format_command(subcommand: &str, target: &PlanTarget) -> String {
    let service = escape_control_characters(&target.name).replace('\'', r"'\''");
    format!("azure-search-exporter {subcommand} --service '{service}'  # add your --config")
}

fn indent_lines(text: &str, indent: &str) -> String {
    let lines: Vec<_> = text.lines().map(|line| format!("{indent}{line}")).collect();
    lines.join("\n")
}

fn wrap_text(text: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split(' ') {
        match lines.last_mut() {
            Some(line) if line.len() + word.len() < LINE_WIDTH => line.extend([" ", word]),
            _ => lines.push(word.into()),
        }
    }
    lines.join("\n")
}
