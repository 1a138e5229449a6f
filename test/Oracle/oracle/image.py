"""Reads a statically linked ELF program."""

import bisect
import io
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from elftools.elf.constants import P_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.enums import ENUM_RELOC_TYPE_x64
from elftools.elf.relocation import RelocationSection
from elftools.elf.sections import SymbolTableSection

from .errors import OracleError
from .layout import IMAGE_BASE


@dataclass(frozen=True)
class Segment:
    address: int
    size: int
    data: bytes
    executable: bool


class Image:
    def __init__(self, path: Path) -> None:
        self.elf = ELFFile(io.BytesIO(path.read_bytes()))
        self.base = IMAGE_BASE if self.elf["e_type"] == "ET_DYN" else 0
        self._sections = {section.name: section for section in self.elf.iter_sections()}
        table = self._sections[".symtab"]
        assert isinstance(table, SymbolTableSection)
        self.symbols: dict[str, int] = {
            symbol.name: self.base + symbol["st_value"]
            for symbol in table.iter_symbols()
            if symbol.name and isinstance(symbol["st_shndx"], int)
        }

    def section(self, name: str) -> range:
        """The addresses of a section, or none if it is absent."""
        if name not in self._sections:
            return range(0)
        start = self.base + self._sections[name]["sh_addr"]
        return range(start, start + self._sections[name]["sh_size"])

    def segments(self) -> list[Segment]:
        return [
            Segment(
                self.base + segment["p_vaddr"],
                segment["p_memsz"],
                segment.data(),
                bool(segment["p_flags"] & P_FLAGS.PF_X),
            )
            for segment in self.elf.iter_segments("PT_LOAD")
        ]

    def relocations(self) -> dict[int, int]:
        """The words that a loader would write, by address."""
        words = {}
        for section in self._sections.values():
            if not isinstance(section, RelocationSection):
                continue
            for entry in section.iter_relocations():
                if entry["r_info_type"] != ENUM_RELOC_TYPE_x64["R_X86_64_RELATIVE"]:
                    raise OracleError(f"relocation type {entry['r_info_type']} is not modelled")
                words[self.base + entry["r_offset"]] = self.base + entry["r_addend"]
        return words

    def describe(self, address: int) -> str:
        """The address as `symbol+offset`, if it lies in the image."""
        position = bisect.bisect_right(self._by_address, address, key=lambda entry: entry[0])
        if not 0 < position < len(self._by_address):
            return f"{address:#x}"
        start, name = self._by_address[position - 1]
        return name if start == address else f"{name}+{address - start:#x}"

    def source_line(self, address: int) -> tuple[Path, int] | None:
        return next((line for span, line in self._lines if address - self.base in span), None)

    @cached_property
    def _by_address(self) -> list[tuple[int, str]]:
        return sorted((address, name) for name, address in self.symbols.items())

    @cached_property
    def _lines(self) -> list[tuple[range, tuple[Path, int]]]:
        dwarf = self.elf.get_dwarf_info()
        lines = []
        for unit in dwarf.iter_CUs():
            program = dwarf.line_program_for_CU(unit)
            if program is None or program["version"] < 5:
                continue
            folders = [Path(folder.decode()) for folder in program["include_directory"]]
            files = [
                folders[0] / folders[file.dir_index] / file.name.decode()
                for file in program["file_entry"]
            ]
            rows = [entry.state for entry in program.get_entries() if entry.state]
            lines += [
                (range(row.address, following.address), (files[row.file], row.line))
                for row, following in zip(rows, rows[1:], strict=False)
                if row.line and not row.end_sequence
            ]
        return lines
