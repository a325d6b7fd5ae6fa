"""gles_wrappers.py GL.XML FOLDER: writes a wrapper for each function of OpenGL ES, from Khronos's registry.

The wrappers use only the types of the calling convention, so they need no GL header. src/agent/gles/functions.h
describes the tables.
"""

import re
import sys
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

BANKS = 3
ROLES = {
    "DRAW": r"gl(Multi)?Draw(Arrays|Elements|RangeElements|TransformFeedback|MeshTasks)",
    "PAINT": r"gl(Clear$|ClearBuffer(iv|uiv|fv|fi)|BlitFramebuffer|DispatchCompute)",
    "UPLOAD": r"gl((Compressed)?Tex(Sub)?Image[23]D|Buffer(Sub)?Data|BufferStorageEXT|FlushMappedBufferRange)",
    "READ": r"glReadn?Pixels",
    "MAP": r"glMapBuffer",
    "STALL": r"gl(Finish$|ClientWaitSync|FinishFence)|eglWait",
    "BUILD": r"gl(CompileShader$|LinkProgram$|ProgramBinary|CreateShaderProgramv)",
    "SWAP": r"eglSwapBuffers",
    "UNIFORM": r"gl(Program)?Uniform",
    "STATE": r"gl(Active|Bind|Blend|Clear(Color|Depth|Stencil)|Clip|ColorMask|CullFace|Depth|Disable|DrawBuffers|Enable|"
             r"Framebuffer|FrontFace|Hint|LineWidth|MinSample|Patch|PixelStore|Polygon|ReadBuffer|Sample|Scissor|Stencil|"
             r"TexParameter|Use|Vertex|Viewport)",
}
SLOTS = {"mode": "MODE", "count": "COUNT_OF", "instancecount": "INSTANCES", "primcount": "INSTANCES", "first": "FIRST",
         "type": "TYPE", "indices": "INDICES", "basevertex": "BASE_VERTEX", "target": "TARGET", "level": "LEVEL",
         "width": "WIDTH", "height": "HEIGHT", "depth": "DEPTH", "format": "FORMAT", "size": "SIZE", "imageSize": "SIZE",
         "length": "SIZE", "data": "DATA", "pixels": "DATA", "access": "ACCESS"}
# The registry of EGL is not packaged. Each of these takes and gives handles, or integers where a name ends in #.
EGL = {"eglGetProcAddress": "name", "eglCreateContext": "display config share attributes", "eglGetError#": "",
       "eglMakeCurrent#": "display draw read context", "eglReleaseThread#": "", "eglSwapInterval#": "display interval#",
       "eglSwapBuffers#": "display surface", "eglSwapBuffersWithDamageKHR#": "display surface rects count#",
       "eglSwapBuffersWithDamageEXT#": "display surface rects count#", "eglWaitClient#": "", "eglWaitGL#": "",
       "eglInitialize#": "display major minor", "eglTerminate#": "display"}
SCALARS = {"GLenum": ("uint32_t", "ENUM"), "GLbitfield": ("uint32_t", "BITS"), "GLboolean": ("uint8_t", "BOOLEAN"),
           "GLfloat": ("float", "FLOAT"), "GLclampf": ("float", "FLOAT"), "GLuint": ("uint32_t", "UNSIGNED"),
           "GLubyte": ("uint8_t", "UNSIGNED"), "GLint": ("int32_t", "SIGNED"), "GLsizei": ("int32_t", "SIGNED"),
           "GLfixed": ("int32_t", "SIGNED"), "GLintptr": ("intptr_t", "SIGNED"), "GLsizeiptr": ("intptr_t", "SIGNED"),
           "GLint64": ("int64_t", "SIGNED"), "GLint64EXT": ("int64_t", "SIGNED"), "GLuint64": ("uint64_t", "UNSIGNED"),
           "GLuint64EXT": ("uint64_t", "UNSIGNED"), "GLdouble": ("double", "FLOAT")}
ARRAYS = {"GLfloat": "FLOATS", "GLint": "INTEGERS", "GLuint": "INTEGERS"}


@dataclass
class Parameter:
    name: str
    type: str = "void *"
    kind: str = "POINTER"
    group: str = ""
    length: str = ""


@dataclass
class Function:
    name: str
    result: Parameter
    parameters: list[Parameter] = field(default_factory=list)
    alias: str = ""


def parameter_of(element: Element) -> Parameter:
    name, base, text = element.findtext("name", ""), element.findtext("ptype", "void"), "".join(element.itertext())
    group, length = element.get("group", ""), element.get("len", "")
    if "*" in text or "[" in text:
        is_text = base == "GLchar" and text.count("*") == 1 and "const" in text and name == "name"
        is_counted = text.count("*") == 1 and re.fullmatch(r"\d+|(count|n)(\*\d+)?", length)
        return Parameter(name, kind="TEXT" if is_text else ARRAYS.get(base, "POINTER") if is_counted else "POINTER",
                         length=length)
    if base == "void":
        return Parameter(name, "void", "NONE")
    type, kind = SCALARS.get(base, ("void *", "POINTER"))
    return Parameter(name, type, "ENUM" if group and type == "int32_t" and name in ("internalformat", "param") else kind, group)


def required(registry: Element, kind: str) -> list[str]:
    """The core's come first."""
    parts = [feature for feature in registry.findall("feature") if feature.get("api") == "gles2"]
    parts += [each for each in registry.findall("extensions/extension") if "gles2" in each.get("supported", "").split("|")]
    return list(dict.fromkeys(item.get("name", "") for part in parts for need in part.findall("require")
                              if need.get("api", "gles2") == "gles2" for item in need.findall(kind)))


def functions_of(registry: Element) -> list[Function]:
    commands = {command.findtext("proto/name", ""): command for command in registry.findall("commands/command")}
    functions = [Function(name, parameter_of(commands[name].findall("proto")[0]),
                          [parameter_of(each) for each in commands[name].findall("param")],
                          "".join(alias.get("name", "") for alias in commands[name].findall("alias")))
                 for name in required(registry, "command")]

    def of_egl(word: str) -> Parameter:
        return Parameter(word[:-1], "int32_t", "SIGNED") if word.endswith("#") else Parameter(word)

    return functions + [Function(name.rstrip("#"), of_egl(name), [of_egl(word) for word in words.split()])
                        for name, words in EGL.items()]


def groups_of(registry: Element) -> dict[str, dict[int, str]]:
    """The group with no name has every value that is large enough to mean one thing."""
    elements = {each.get("name", ""): each for each in registry.findall("enums/enum") if each.get("api", "gles2") == "gles2"}
    groups: dict[str, dict[int, str]] = {"": {}}
    for name in required(registry, "enum"):
        value = int(elements[name].get("value", ""), 0)
        for group in elements[name].get("group", "").split(",") + [""] if 0 <= value < 1 << 32 else []:
            if group or (value >= 0x200 and "_BIT" not in name):
                groups.setdefault(group, {}).setdefault(value, name)
    return groups


def parameter_row(parameter: Parameter, function: Function, groups: list[str]) -> str:
    names = [each.name for each in function.parameters]
    counter, _, factor = parameter.length.partition("*") if parameter.kind in ARRAYS.values() else ("0", "", "")
    length = f"{counter}, -1" if counter.isdigit() else f"{factor or 1}, {names.index(counter)}" if counter in names else "0, -1"
    group = groups.index(parameter.group) if parameter.group in groups else 0
    return f'{{"{parameter.name}", VALUE_{parameter.kind}, {group}, {length}}}'


def table_row(function: Function, known: set[str], groups: list[str]) -> str:
    role = next((role for role, pattern in ROLES.items() if re.match(pattern, function.name)), "OTHER")
    slots = {SLOTS[each.name]: index + 1 for index, each in enumerate(function.parameters)
             if each.name in SLOTS
             and (each.kind in ("POINTER", "INTEGERS", "FLOATS")) == (SLOTS[each.name] in ("DATA", "INDICES"))}
    parameters = ", ".join(parameter_row(each, function, groups) for each in [*function.parameters, function.result])
    entries = ", ".join([f"(void *)watched_{function.name}",
                         *(f"(void *)bank{bank}_{function.name}" for bank in range(1, BANKS))])
    return (f'{{"{function.name}", ID_{function.alias if function.alias in known else function.name}, ROLE_{role}, '
            f'{len(function.parameters)}, (const struct gl_parameter[]){{{parameters}}}, '
            f'{{{", ".join(f"[SLOT_{slot}] = {place}" for slot, place in slots.items()) or 0}}}, {{{entries}}}}},')


def wrapper(function: Function) -> str:
    def word(type: str, value: str) -> str:
        if type in ("float", "double"):
            return f"word_of_float({value})"
        return f"(uintptr_t){value}" if "*" in type else f"(uint64_t){value}"

    name, result = function.name, function.result.type
    signature = ", ".join(f"{each.type} a{index}" for index, each in enumerate(function.parameters)) or "void"
    arguments = ", ".join(f"a{index}" for index in range(len(function.parameters)))
    words = ", ".join(word(each.type, f"a{index}") for index, each in enumerate(function.parameters)) or "0"
    call = f"(({result} (*)({signature}))call.real)({arguments})"
    lines = [f"EXPORTED {result} watched_{name}({signature}) {{",
             f"    struct gl_call call;\n    const uint64_t words[] = {{{words}}};",
             f"    if (gl_before(&call, ID_{name}, words, __builtin_dwarf_cfa()))",
             f"        {call if result == 'void' else f'call.result = {word(result, call)}'};\n    gl_after(&call);"]
    if result != "void":
        conversion = "float_of_word" if result == "float" else "(uintptr_t)" if "*" in result else ""
        lines.append(f"    return ({result}){conversion}(call.result);")
    lines.append(f"}}\nSTANDS_IN_FOR(watched_{name}, {name});")
    lines += [f"static {result} bank{bank}_{name}({signature}) {{\n    gl_bank = {bank};\n"
              f"    {'' if result == 'void' else 'return '}watched_{name}({arguments});\n}}" for bank in range(1, BANKS)]
    return "\n".join(lines)


def main() -> None:
    registry, folder = ElementTree.parse(sys.argv[1]).getroot(), Path(sys.argv[2])
    functions, groups = sorted(functions_of(registry), key=lambda function: function.name), groups_of(registry)
    known = {function.name for function in functions}
    folder.mkdir(exist_ok=True)
    ids = "".join(f"    ID_{function.name},\n" for function in functions)
    (folder / "gles_ids.h").write_text(f"enum gl_id {{\n{ids}    GL_ID_COUNT\n}};\nenum {{ BANK_COUNT = {BANKS} }};\n")
    lines = ['#include "agent/gles/functions.h"', *map(wrapper, functions), "const struct gl_function gl_functions[] = {",
             *(table_row(function, known, list(groups)) for function in functions), "};",
             "const struct gl_constant *const gl_groups[] = {"]
    lines += ["(const struct gl_constant[]){" + "".join(f'{{{value:#x}, "{name}"}}, ' for value, name in group.items()) + "{0}},"
              for group in groups.values()]
    (folder / "gles_wrappers.c").write_text("\n".join([*lines, "};", ""]))


if __name__ == "__main__":
    main()
