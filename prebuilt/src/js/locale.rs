//! QuickJS has no `Intl`, and its `toLocaleString` and the like ignore their arguments. A time in
//! the wrong zone looks just like the right one, so here they throw instead.

use std::cell::Cell;

use rquickjs::function::{Constructor, Rest, This};
use rquickjs::{Ctx, Exception, Function, Object, Result, Value};

use super::protocol::{Event, Note};

/// The class, the method, and how many arguments it takes before those that are refused. An order
/// is often right in any locale, so `localeCompare` takes one, with a note.
const METHODS: [(&str, &str, usize); 9] = [
    ("Array", "toLocaleString", 0),
    ("BigInt", "toLocaleString", 0),
    ("Date", "toLocaleDateString", 0),
    ("Date", "toLocaleString", 0),
    ("Date", "toLocaleTimeString", 0),
    ("Number", "toLocaleString", 0),
    ("String", "localeCompare", 2),
    ("String", "toLocaleLowerCase", 0),
    ("String", "toLocaleUpperCase", 0),
];

pub(super) fn refuse_arguments<'js>(ctx: &Ctx<'js>, report: fn(&Event)) -> Result<()> {
    // A proxy passes the method to its trap. A Rust closure that captured the method would hide it
    // from the garbage collector.
    let proxy: Constructor<'js> = ctx.globals().get("Proxy")?;
    for (class, name, plain_arguments) in METHODS {
        // These differ from what other engines give even with no locale.
        let needs_note = Cell::new(matches!(class, "BigInt" | "Number") || name == "localeCompare");
        let apply = move |method: Function<'js>, this: Value<'js>, arguments: Vec<Value<'js>>| {
            let mut locale_arguments = arguments.iter().skip(plain_arguments);
            if locale_arguments.any(|argument| !argument.is_undefined()) {
                let message = format!(
                    "Intl is absent, so {name} takes no locale or options, such as a timeZone. \
                     Dates are in UTC"
                );
                return Err(Exception::throw_type(method.ctx(), &message));
            }
            if needs_note.take() {
                report(&Event::Note(Note::NoLocale));
            }
            method.call::<_, Value<'js>>((This(this), Rest(arguments)))
        };
        let traps = Object::new(ctx.clone())?;
        traps.set("apply", Function::new(ctx.clone(), apply)?)?;
        let prototype: Object<'js> = ctx
            .globals()
            .get::<_, Object<'js>>(class)?
            .get("prototype")?;
        let method: Value<'js> = prototype.get(name)?;
        prototype.set(name, proxy.construct::<_, Value<'js>>((method, traps))?)?;
    }
    Ok(())
}
