//! oci.conf.

use slotline_model::ContainerRuntime;

use super::draft::Draft;
use super::line::Line;
use super::problem::Problem;
use super::value;

/// They are for a runtime that is not run as the task's own child, or for Slurm's logs.
const NEEDLESS: &str = "runtimecreate runtimestart runtimequery runtimekill \
    debugflags filedebug stdiodebug syslogdebug srunpath srunargs";
const WARNED: &str = "containerpath disablecleanup disablehooks envexclude ignorefileconfigjson mountspooldir runtimeenvexclude";

pub(super) fn define(draft: &mut Draft, lines: &[Line]) -> Result<(), Problem> {
    let mut runtime = ContainerRuntime::default();
    for (line, setting) in lines.iter().flat_map(|it| it.settings.iter().map(move |one| (it, one)))
    {
        draft.reading(line, |draft| {
            let (key, text) = (setting.key.to_lowercase(), &setting.value);
            let is_in = |keys: &str| keys.split(' ').any(|it| it == key);
            match &*key {
                "runtimerun" => runtime.run.clone_from(text),
                "runtimedelete" => runtime.delete = Some(text.clone()),
                "createenvfile" => {
                    let ends = [
                        ("true", Some('\0')),
                        ("null", Some('\0')),
                        ("newline", Some('\n')),
                        ("false", None),
                        ("disabled", None),
                    ];
                    runtime.environment_file =
                        value::one_of(text, "null, newline or disabled", &ends)
                            .map_err(|cause| format!("{}: {cause}", setting.key))?;
                }
                _ if is_in(WARNED) => draft.ignore(&setting.key, "Slotline does not apply it"),
                _ if is_in(NEEDLESS) => {}
                _ => return Err(format!("unknown key {}", setting.key)),
            }
            Ok(())
        })?;
    }
    draft.config.execution.containers = Some(runtime).filter(|it| !it.run.is_empty());
    Ok(())
}
