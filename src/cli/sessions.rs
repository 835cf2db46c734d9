//! `sessions`: list, read, search, export and delete threads.

use std::io::{BufWriter, Write};
use std::path::{self, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use proxy_config::Paths;
use serde_json::json;

use super::table::table;
use crate::transcript::export::JsonArray;
use crate::transcript::text::{headline, local_time, one_line};
use crate::transcript::{Hit, Journal, Query, Store, Summary, export};

const SHORTEST_PREFIX: usize = 4;
const SHOWN_PREFIX: usize = 8;
const TITLE_CHARS: usize = 50;

const EXAMPLES: &str = "Examples:
  acp-switchboard sessions list --cwd .
  acp-switchboard sessions search rate limit
  acp-switchboard sessions show 3f9a
  acp-switchboard sessions export 3f9a > thread.md
  acp-switchboard sessions export 3f9a --format ai-sdk > messages.json
  acp-switchboard sessions delete 3f9a";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List threads, newest first
    List {
        #[command(flatten)]
        listing: Listing,
    },
    /// Print a thread
    Show {
        /// The thread's id, or the start of it
        id: String,
    },
    /// Find a phrase in titles, messages, tool calls and their output, whatever its case
    Search {
        #[arg(required = true)]
        phrase: Vec<String>,
        #[command(flatten)]
        listing: Listing,
    },
    /// Write a thread to stdout
    Export {
        /// The thread's id, or the start of it
        id: String,
        #[arg(long, value_enum, default_value = "markdown")]
        format: Format,
    },
    /// Delete threads for good; agents keep their own records
    Delete {
        /// Each thread's id, or the start of it
        #[arg(required = true, value_name = "ID")]
        ids: Vec<String>,
    },
}

#[derive(clap::Args)]
struct Listing {
    /// Only threads that were started in this folder
    #[arg(long, value_name = "DIR")]
    cwd: Option<PathBuf>,
    /// Print at most this many results
    #[arg(long, short = 'n', value_name = "COUNT")]
    limit: Option<usize>,
    /// Print a JSON array
    #[arg(long)]
    json: bool,
}

#[derive(Clone, clap::ValueEnum)]
enum Format {
    /// For people to read
    #[value(alias = "md")]
    Markdown,
    /// The Vercel AI SDK's UIMessage[]
    AiSdk,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let store = Store::open(Paths::from_env()?.threads);
    let out = &mut BufWriter::new(anstream::stdout().lock());
    let mut status = ExitCode::SUCCESS;
    match args.command {
        Command::List { listing } => list(&store, &listing, out)?,
        Command::Show { id } => export::terminal(&load(&store, &id)?, out)?,
        Command::Search { phrase, listing } => {
            status = search(&store, &phrase.join(" "), &listing, out)?;
        }
        Command::Export { id, format } => {
            let journal = load(&store, &id)?;
            ensure!(journal.state().turns > 0, "thread {id} has no messages to export");
            match format {
                Format::Markdown => export::markdown(&journal, out)?,
                Format::AiSdk => export::ui_messages(&journal, out)?,
            }
        }
        Command::Delete { ids } => delete(&store, &ids, out)?,
    }
    out.flush()?;
    Ok(status)
}

impl Listing {
    fn threads(&self, store: &Store) -> Result<Vec<Summary>> {
        let Some(cwd) = &self.cwd else { return Ok(store.threads(None)?.collect()) };
        // The editor may have reached the folder by another path, and it may be gone by now.
        let real = |dir: &PathBuf| dir.canonicalize().or_else(|_| path::absolute(dir));
        let wanted = real(cwd).context("--cwd names no folder")?;
        let here = |thread: &Summary| real(&thread.cwd).is_ok_and(|cwd| cwd == wanted);
        Ok(store.threads(None)?.filter(here).collect())
    }

    fn limit(&self) -> usize {
        self.limit.unwrap_or(usize::MAX)
    }
}

fn list(store: &Store, listing: &Listing, out: &mut impl Write) -> Result<()> {
    let mut threads = listing.threads(store)?;
    threads.truncate(listing.limit());
    if listing.json {
        let mut array = JsonArray::new(out);
        threads.iter().try_for_each(|thread| array.push(thread))?;
        return Ok(array.finish()?);
    }
    if threads.is_empty() {
        return Ok(writeln!(out, "No threads.")?);
    }
    let ids = store.ids("")?;
    let rows = threads.iter().map(|thread| {
        [
            short_id(&thread.id, &ids).into(),
            local_time(thread.updated_at),
            thread.turns.to_string(),
            one_line(thread.agent.as_deref().unwrap_or_default()),
            title(thread),
            one_line(&thread.cwd.to_string_lossy()),
        ]
    });
    Ok(writeln!(out, "{}", table(["ID", "UPDATED", "TURNS", "AGENT", "TITLE", "FOLDER"], rows))?)
}

/// Fails at the end if some thread could not be read.
fn search(
    store: &Store,
    phrase: &str,
    listing: &Listing,
    out: &mut impl Write,
) -> Result<ExitCode> {
    let query = Query::new(phrase).context("the phrase to search for is empty")?;
    let (threads, mut status) = (listing.threads(store)?, ExitCode::SUCCESS);
    let hits =
        threads.iter().flat_map(|thread| hits(store, thread, &query).map(move |hit| (thread, hit)));
    let hits = hits.filter_map(|(thread, hit)| {
        let warn = |error: &anyhow::Error| {
            status = ExitCode::FAILURE;
            let _ = writeln!(anstream::stderr(), "error: cannot search {}: {error}", thread.id);
        };
        Some((thread, hit.inspect_err(warn).ok()?))
    });
    let hits = hits.take(listing.limit());
    if listing.json {
        let mut array = JsonArray::new(out);
        for (Summary { id, title, cwd, .. }, Hit { turn, speaker, excerpt }) in hits {
            array.push(&json!({
                "id": id, "title": title, "cwd": cwd,
                "turn": turn, "speaker": speaker, "excerpt": excerpt,
            }))?;
        }
        array.finish()?;
        return Ok(status);
    }
    let (ids, bold, mut last) = (store.ids("")?, anstyle::Style::new().bold(), None);
    for (thread, Hit { turn, speaker, excerpt }) in hits {
        if last.replace(&thread.id) != Some(&thread.id) {
            writeln!(out, "{bold}{}  {}{bold:#}", short_id(&thread.id, &ids), title(thread))?;
        }
        writeln!(out, "  turn {turn}, {}: {excerpt}", one_line(&speaker))?;
        out.flush()?;
    }
    if last.is_none() {
        writeln!(out, "No matches.")?;
    }
    Ok(status)
}

fn hits<'q>(
    store: &Store,
    thread: &Summary,
    query: &'q Query,
) -> impl Iterator<Item = Result<Hit>> + use<'q> {
    let (journal, failure) = match store.load(&thread.id) {
        Ok(journal) => (Some(journal), None),
        Err(error) => (None, Some(Err(error.into()))),
    };
    let title = journal.as_ref().and_then(|journal| query.excerpt(journal.state().title.as_ref()?));
    let title = title.map(|excerpt| Ok(Hit { turn: 0, speaker: "title".into(), excerpt }));
    let turns = journal.into_iter().flat_map(|journal| journal.turns());
    failure.into_iter().chain(title).chain(turns.flat_map(|turn| match turn {
        Ok(turn) => query.hits(&turn).into_iter().map(Ok).collect(),
        Err(error) => vec![Err(error.into())],
    }))
}

fn delete(store: &Store, given: &[String], out: &mut impl Write) -> Result<()> {
    // A mistake in any of them deletes nothing.
    let ids: Vec<_> = given.iter().map(|id| resolve(store, id)).collect::<Result<_>>()?;
    for id in ids {
        store.delete(&id).with_context(|| format!("cannot delete thread {id}"))?;
        writeln!(out, "Deleted {id}")?;
    }
    Ok(())
}

fn load(store: &Store, given: &str) -> Result<Journal> {
    let id = resolve(store, given)?;
    store.load(&id).with_context(|| format!("cannot open thread {id}"))
}

fn resolve(store: &Store, given: &str) -> Result<String> {
    let ids = store.ids(given)?;
    match ids.as_slice() {
        [id, ..] if id == given => Ok(id.clone()),
        [] => bail!("no thread has the id {given:?}; see `acp-switchboard sessions list`"),
        _ if given.len() < SHORTEST_PREFIX => {
            bail!("give at least {SHORTEST_PREFIX} characters of the thread's id")
        }
        [id] => Ok(id.clone()),
        [first, second, ..] => {
            bail!("{} ids start with {given:?}, such as {first} and {second}", ids.len())
        }
    }
}

/// Enough of `id` to tell it from its neighbours in the sorted `ids`.
fn short_id<'i>(id: &'i str, ids: &[String]) -> &'i str {
    let place = ids.partition_point(|other| other.as_str() < id);
    let neighbours = ids.iter().skip(place.saturating_sub(1)).take(3).filter(|other| *other != id);
    let shared = |other: &String| id.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count();
    let needed = neighbours.map(shared).max().unwrap_or(0) + 1;
    &id[..needed.max(SHOWN_PREFIX).min(id.len())]
}

fn title(thread: &Summary) -> String {
    headline(thread.title.as_deref().unwrap_or_default(), TITLE_CHARS)
}
