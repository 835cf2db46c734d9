//! The program that the built binary starts as an agent. It hands its stdio to the test.
//!
//! `bridge ADDRESS NAME [ARG...]` connects to the test and sends one line of NUL-separated fields:
//! its directory, its `TEST_*` variables, an empty field, its name and its other arguments. From
//! then on stdin goes to the test, and the test sends frames: a tag, a number and that many bytes.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::{env, process, thread};

pub const STDOUT: u8 = 1;
pub const STDERR: u8 = 2;
/// The frame's number is the exit status.
pub const EXIT: u8 = 3;

fn main() -> io::Result<()> {
    let mut args = env::args().skip(1);
    let mut test = TcpStream::connect(args.next().unwrap_or_default())?;
    test.set_nodelay(true)?;

    let mut fields = vec![env::current_dir()?.display().to_string()];
    let variables = env::vars().filter(|(name, _)| name.starts_with("TEST_"));
    fields.extend(variables.map(|(name, value)| format!("{name}={value}")));
    fields.push(String::new());
    fields.extend(args);
    test.write_all((fields.join("\0") + "\n").as_bytes())?;

    let mut upstream = test.try_clone()?;
    thread::spawn(move || {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(count @ 1..) = io::stdin().read(&mut buffer) {
            if upstream.write_all(&buffer[..count]).is_err() {
                break;
            }
        }
        process::exit(0);
    });

    let mut head = [0; 5];
    while test.read_exact(&mut head).is_ok() {
        let [tag, number @ ..] = head;
        let number = u32::from_be_bytes(number);
        if tag == EXIT {
            process::exit(number as i32);
        }
        let mut bytes = vec![0; number as usize];
        test.read_exact(&mut bytes)?;
        let output: &mut dyn Write =
            if tag == STDOUT { &mut io::stdout() } else { &mut io::stderr() };
        output.write_all(&bytes)?;
        output.flush()?;
    }
    Ok(())
}
