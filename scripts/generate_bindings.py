"""Writes the sources that follow from the table of MPI's functions.

usage: generate_bindings.py src/mpi/functions.txt FOLDER
"""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

# The C type of each named argument. Two types are those of the plain and of the large-count form.
COUNT = "int|MPI_Count"
COUNTS = "const int*|const MPI_Count*"
TYPES = {
    "const void*": "sendbuf origin",
    "void*": "recvbuf buffer",
    COUNT: "count sendcount recvcount origin_count target_count",
    COUNTS: "counts sendcounts recvcounts",
    "const int*|const MPI_Aint*": "sdispls rdispls",
    "const MPI_Aint*": "soffsets roffsets",
    "int|MPI_Aint": "disp_unit",
    "int*|MPI_Count*": "detached_size",
    "int": "root dest source tag sendtag recvtag color incount",
    "int*": "flag index indices outcount",
    "MPI_Aint": "target_disp",
    "MPI_Offset": "offset",
    "MPI_Datatype": "datatype sendtype recvtype origin_type target_type",
    "MPI_Datatype*": "sendtypes recvtypes newtype",
    "MPI_Comm": "comm",
    "MPI_Comm*": "newcomm oldcomm",
    "MPI_Request": "handle_value",
    "MPI_Request*": "request handle handles",
    "MPI_Status*": "status statuses",
    "MPI_Message*": "message",
    "MPI_Op": "op",
    "MPI_Info": "info",
    "MPI_Errhandler": "errhandler",
    "MPI_Group": "group",
    "MPI_Group*": "newgroup",
    "MPI_Win": "win",
    "MPI_Win*": "newwin",
    "MPI_File": "file",
    "MPI_File*": "newfile",
}
TYPE_OF = {name: c_type for c_type, names in TYPES.items() for name in names.split()}
SHORT_TYPES = {"ints": "const int*", "text": "const char*"}

# The fields of a Signature, in its order, and the arguments that fill them.
SEND_FIELDS = {
    "buffer": "sendbuf",
    "count": "sendcount sendcounts count counts",
    "displacements": "sdispls soffsets",
    "type": "sendtype sendtypes datatype",
    "peer": "dest",
    "tag": "sendtag tag",
}
RECEIVE_FIELDS = {
    "buffer": "recvbuf buffer",
    "count": "recvcount recvcounts count counts",
    "displacements": "rdispls roffsets",
    "type": "recvtype recvtypes datatype",
    "peer": "source",
    "tag": "recvtag tag",
}
SEND_MODES = {"Ssend": "synchronous", "Bsend": "buffered", "Rsend": "ready"}
OTHER_FIELDS = {
    "comm": "comm",
    "op": "op",
    "root": "root",
    "color": "color",
    "comm_pointer": "newcomm oldcomm",
    "object": "win file",
    "object_pointer": "newwin newfile",
    "request": "request",
    "message": "message",
    "incount": "incount",
    "handles": "handle handles handle_value",
    "flag": "flag",
    "outcount": "outcount",
    "indices": "index indices",
    "status": "status statuses",
}


@dataclass(frozen=True)
class Function:
    kind: str
    name: str
    since: str
    forms: str
    arguments: tuple[str, ...]
    blocking_name: str
    mode: str

    @property
    def names(self) -> list[str]:
        return [re.sub(r"\[]|:.*", "", argument) for argument in self.arguments]

    def c_types(self, *, large: bool = False) -> list[str]:
        def c_type(argument: str, name: str) -> str:
            own = argument.partition(":")[2]
            both = SHORT_TYPES.get(own, own.replace("const_", "const ")) if own else TYPE_OF[name]
            return both.split("|")[-1 if large else 0]

        return [c_type(argument, self.names[index]) for index, argument in enumerate(self.arguments)]


@dataclass(frozen=True)
class Symbol:
    name: str
    function: Function
    is_large: bool = False


def forms_of(row: Function) -> Iterator[Function]:
    yield row
    given = tuple(argument for argument in row.arguments if argument != "status")
    if "N" in row.forms:
        has_object = row.kind in ("file", "buffer")
        name = row.name.replace("_", "_i", 1) if has_object else "I" + row.name[0].lower() + row.name[1:]
        yield replace(row, name=name, arguments=(*given, "request"), mode="nonblocking")
    if "P" in row.forms:
        since, more = (row.since, ("request",)) if row.kind == "message" else ("4.0", ("info", "request"))
        yield replace(row, name=row.name + "_init", since=since, arguments=given + more, mode="persistent")


def read_table(path: Path) -> Iterator[Function]:
    kind = ""
    for line in path.read_text().splitlines():
        if line.startswith("["):
            kind = line.strip("[]")
        elif line and not line.startswith("#"):
            first, forms, *arguments = line.split()
            name, _, since = first.partition("@")
            mode = "nonblocking" if "T" in forms or "request" in arguments else "blocking"
            yield from forms_of(Function(kind, name, since, forms, tuple(arguments), name, mode))


def symbols_of(function: Function) -> Iterator[Symbol]:
    yield Symbol(("MPIX_" if function.since == "X" else "MPI_") + function.name, function)
    if "L" in function.forms:
        yield Symbol(f"MPI_{function.name}_c", function, is_large=True)
    # Open MPI 4 has the persistent collectives as extensions.
    if function.mode == "persistent" and function.kind != "message":
        yield Symbol(f"MPIX_{function.name}", function)


def positions(function: Function, fields: dict[str, str]) -> list[str]:
    found = {field: [name for name in names.split() if name in function.names] for field, names in fields.items()}
    return [f".{field} = {function.names.index(names[0])}" for field, names in found.items() if names]


def side_of(function: Function, fields: dict[str, str]) -> str:
    def has(field: str, suffix: str = "") -> bool:
        return any(name in function.names and name.endswith(suffix) for name in fields[field].split())

    if not has("buffer"):
        wanted = {field: fields[field] for field in ("peer", "tag")} if has("peer") else {}
        return "{" + ", ".join(positions(function, wanted)) + "}"
    if fields["buffer"].split()[0] + "[]" not in function.arguments:
        shape = "own_count" if has("count", "counts") else "one"
    elif has("displacements"):
        shape = "typed" if has("type", "types") else "listed"
    else:
        shape = "consecutive" if has("count", "counts") else "equal"
    return "{" + ", ".join([f".shape = Shape::{shape}", *positions(function, fields)]) + "}"


def signature_of(function: Function) -> str:
    fields = [f'.name = "MPI_{function.name}"', f".kind = Kind::{function.kind}", f".mode = Mode::{function.mode}"]
    if function.kind in {"collective", "neighbourhood"}:
        fields.append(".collective = Collective::" + function.blocking_name.lower().replace("neighbor_", ""))
    if function.blocking_name in SEND_MODES:
        fields.append(f".send_mode = p2p::SendMode::{SEND_MODES[function.blocking_name]}")
    fields += [f".send = {side_of(function, SEND_FIELDS)}", f".receive = {side_of(function, RECEIVE_FIELDS)}"]
    return "Signature{" + ", ".join(fields + positions(function, OTHER_FIELDS)) + "},"


def neutral_type(c_type: str) -> str:
    """The type of native/handles.hpp that stands for one of mpi.h."""
    if match := re.fullmatch(
        r"MPI_(Comm|Datatype|Errhandler|File|Group|Info|Message|Op|Request|Session|Win)(\*?)", c_type
    ):
        handle = match[1].replace("Datatype", "Type") + "Handle"
        return f"Handles<{handle}>" if match[2] else handle
    return c_type.replace("MPI_Status*", "Statuses").replace("MPI_Offset", "Count").replace("MPI_", "")


def functions_header(intercepted: list[Function], symbols: list[Symbol]) -> Iterator[str]:
    yield "enum class Function : std::uint8_t {"
    yield from (f"  {function.name}," for function in intercepted)
    yield "};"
    yield f"inline constexpr std::size_t most_arguments = {max(len(each.arguments) for each in intercepted)};"
    yield "struct Symbol { const char* name; Function function; bool is_large; std::uint8_t arguments; };"
    yield f"inline constexpr std::array<Symbol, {len(symbols)}> symbols = {{{{"
    for symbol in symbols:
        function = symbol.function
        yield f'  {{"{symbol.name}", Function::{function.name}, {int(symbol.is_large)}, {len(function.arguments)}}},'
    yield "}};"


def native_header(functions: list[Function]) -> Iterator[str]:
    yield "struct NativeFunctions {"
    for function in functions:
        parameters = (f"{neutral_type(c_type)} {function.names[i]}" for i, c_type in enumerate(function.c_types()))
        yield f"  int (*{function.name})({', '.join(parameters)}) = nullptr;"
    yield "  template <class Visit> void for_each_function(Visit visit) {"
    for function in functions:
        name = "P" + next(symbols_of(function)).name
        yield f'    visit({function.name}, "{name}", {int(function.kind == "local" and not function.since)});'
    yield "  }"
    yield "};"


def entry_points(symbols: list[Symbol]) -> Iterator[str]:
    for index, symbol in enumerate(symbols):
        names = symbol.function.names
        for name, route in ((symbol.name, "mpi"), ("P" + symbol.name, "pmpi")):
            yield f"TUTTI_EXPORT int {name}({', '.join(f'Word {each}' for each in names)}) {{"
            yield f"  return jump<Entry::{route}, {index}>({', '.join(names)});"
            yield "}"


def prototype_checks(functions: list[Function]) -> Iterator[str]:
    for function in functions:
        for symbol in symbols_of(function):
            if not symbol.name.startswith("MPIX_"):
                since = max(function.since or "3.1", "4.0" if symbol.is_large else "")
                types = ", ".join(function.c_types(large=symbol.is_large))
                yield f"#if 10 * MPI_VERSION + MPI_SUBVERSION >= {since.replace('.', '')}"
                yield f"static_assert(is_same_prototype<decltype({symbol.name}), int({types})>);"
                yield "#endif"


def main(table: Path, folder: Path) -> None:
    functions = list(read_table(table))
    intercepted = [function for function in functions if function.kind != "local"]
    symbols = sorted((symbol for each in intercepted for symbol in symbols_of(each)), key=lambda symbol: symbol.name)
    outputs = {
        "functions.inc": functions_header(intercepted, symbols),
        "signatures.inc": map(signature_of, intercepted),
        "native_functions.inc": native_header(functions),
        "entry_points.inc": entry_points(symbols),
        "prototype_checks.inc": prototype_checks(functions),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, lines in outputs.items():
        text = "\n".join([f"// Generated from {table.name}.", *lines, ""])
        if not (folder / name).exists() or (folder / name).read_text() != text:
            (folder / name).write_text(text)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
