// The description of classes from which other programs, and other versions of ROOT, read a file's objects.
import { NUMBER_BYTES } from "./buffer.ts";
import { BASIC_TYPES, CLASSES, classOf, type Member, type RootObject } from "./classes.ts";

// ROOT's codes for the kinds of member.
const COUNTER = 6, BITS = 15, ARRAY_OF = 40, OBJECT = 61, ANY = 62, OWNED = 63, POINTER = 64, STRING = 65;
const BASE_CODES: Record<string, number> = { TObject: 66, TNamed: 67 };

const POINTER_BYTES = 8;
const OBJECT_BYTES: Record<string, number> = {
  TString: 24,
  TObjArray: 64,
  TAxis: 216,
  TArrayD: 24,
  TArrayI: 24,
  "ROOT::TIOFeatures": 1,
};

function describeBase(name: string): RootObject {
  const { version, checksum } = classOf(name);
  const head = { class: "TStreamerBase", fName: name, fType: BASE_CODES[name], fTypeName: "BASE" };
  return { ...head, fMaxIndex1: checksum, fBaseVersion: version };
}

function describeMember({ name, type, form, counter }: Member, owner: string): RootObject {
  const { version, members } = CLASSES[owner], [stored, code] = BASIC_TYPES[type] ?? [];
  const value = { fName: name, fTypeName: type, fSize: stored ? NUMBER_BYTES[stored] : OBJECT_BYTES[type] };
  const pointer = { fName: name, fTypeName: `${type}*`, fSize: POINTER_BYTES };
  if (form === "array") {
    const count = { fTitle: `[${counter}]`, fCountVersion: version, fCountName: counter, fCountClass: owner };
    return { class: "TStreamerBasicPointer", ...value, fTypeName: `${type}*`, fType: ARRAY_OF + code!, ...count };
  }
  if (form === "owned") return { class: "TStreamerObjectPointer", ...pointer, fType: OWNED, fTitle: "->" };
  if (form === "pointer") return { class: "TStreamerObjectPointer", ...pointer, fType: POINTER };
  if (stored) {
    const fType = members.some(({ counter }) => counter === name) ? COUNTER : name === "fBits" ? BITS : code;
    return { class: "TStreamerBasicType", ...value, fType };
  }
  if (type === "TString") return { class: "TStreamerString", ...value, fType: STRING };
  return type === "TObjArray" || type === "TAxis"
    ? { class: "TStreamerObject", ...value, fType: OBJECT }
    : { class: "TStreamerObjectAny", ...value, fType: ANY };
}

export function streamerInfo(): RootObject {
  const items = Object.entries(CLASSES).map(([name, { version, checksum, bases, members }]) => {
    const items = [...bases.map(describeBase), ...members.map((member) => describeMember(member, name))];
    const fElements = { class: "TObjArray", items };
    return { class: "TStreamerInfo", fName: name, fCheckSum: checksum, fClassVersion: version, fElements };
  });
  return { class: "TList", items };
}
