// The ROOT classes that we write, member by member. Objects are streamed from this table, and so is the description of
// their classes that every file carries. The versions and checksums are those of ROOT 6.22 and later.
import type { NumberType } from "./buffer.ts";

/** C++ type: how it is stored, and ROOT's code for it. */
export const BASIC_TYPES: Record<string, [NumberType, number]> = {
  "char": ["i8", 1],
  "short": ["i16", 2],
  "int": ["i32", 3],
  "float": ["f32", 5],
  "double": ["f64", 8],
  "unsigned char": ["u8", 11],
  "unsigned short": ["u16", 12],
  "unsigned int": ["u32", 13],
  "Long64_t": ["i64", 16],
  "bool": ["u8", 18],
  "TH1::EBinErrorOpt": ["i32", 3],
  "TH1::EStatOverflows": ["i32", 3],
};

export interface Member {
  name: string;
  /** A key of `BASIC_TYPES`, or a class. */
  type: string;
  /** A pointer may be null; what is `owned` is a pointer that never is. An array's length is in `counter`. */
  form: "value" | "pointer" | "owned" | "array";
  counter?: string;
  usual?: number;
}

export interface RootClass {
  version: number;
  checksum: number;
  bases: string[];
  members: Member[];
}

/** Members of one type: names, or names with their usual values. Without one, a member is zero, empty or null. */
const of = (type: string, names: string | Record<string, number>, form: Member["form"] = "value"): Member[] =>
  typeof names === "string"
    ? names.split(" ").map((name) => ({ name, type, form }))
    : Object.entries(names).map(([name, usual]) => ({ name, type, form, usual }));
const pointer = (type: string, names: string): Member[] => of(type, names, "pointer");
const arrays = (type: string, names: string, counter: string): Member[] =>
  of(type, names, "array").map((member) => ({ ...member, counter }));
const define = (version: number, checksum: number, bases: string[], ...members: Member[][]): RootClass => ({
  version,
  checksum,
  bases,
  members: members.flat(),
});
const leaf = (checksum: number, type: string): RootClass =>
  define(1, checksum, ["TLeaf"], of(type, "fMinimum fMaximum"));

const DRAWN = ["TNamed", "TAttLine", "TAttFill", "TAttMarker"];
const HELVETICA = 42, NO_LIMIT = 1e12, UNSET = -1111;

export const CLASSES: Record<string, RootClass> = {
  TObject: define(1, 0x901bc02d, [], of("unsigned int", "fUniqueID fBits")),
  TNamed: define(1, 0xdfb74a3c, ["TObject"], of("TString", "fName fTitle")),
  TAttLine: define(2, 0x94074549, [], of("short", { fLineColor: 602, fLineStyle: 1, fLineWidth: 1 })),
  TAttFill: define(2, 0xffd92a92, [], of("short", { fFillColor: 0, fFillStyle: 1001 })),
  TAttMarker: define(
    2,
    0x291d8bec,
    [],
    of("short", { fMarkerColor: 1, fMarkerStyle: 1 }),
    of("float", { fMarkerSize: 1 }),
  ),
  "ROOT::TIOFeatures": define(1, 0x1aa12f10, [], of("unsigned char", "fIOBits")),

  TTree: define(
    20,
    0x7264e07f,
    DRAWN,
    of("Long64_t", "fEntries fTotBytes fZipBytes fSavedBytes fFlushedBytes"),
    of("double", { fWeight: 1 }),
    of("int", { fTimerInterval: 0, fScanField: 25, fUpdate: 0, fDefaultEntryOffsetLen: 1000, fNClusterRange: 0 }),
    of("Long64_t", { fMaxEntries: NO_LIMIT, fMaxEntryLoop: NO_LIMIT, fMaxVirtualSize: 0 }),
    of("Long64_t", { fAutoSave: -300e6, fAutoFlush: -30e6, fEstimate: 1e6 }),
    arrays("Long64_t", "fClusterRangeEnd fClusterSize", "fNClusterRange"),
    of("ROOT::TIOFeatures", "fIOFeatures"),
    of("TObjArray", "fBranches fLeaves"),
    pointer("TList", "fAliases"),
    of("TArrayD", "fIndexValues"),
    of("TArrayI", "fIndex"),
    pointer("TVirtualIndex", "fTreeIndex"),
    pointer("TList", "fFriends fUserInfo"),
    pointer("TBranchRef", "fBranchRef"),
  ),
  TBranch: define(
    13,
    0x10978aac,
    ["TNamed", "TAttFill"],
    of("int", { fCompress: 0, fBasketSize: 32000, fEntryOffsetLen: 0, fWriteBasket: 0 }),
    of("Long64_t", "fEntryNumber"),
    of("ROOT::TIOFeatures", "fIOFeatures"),
    of("int", "fOffset fMaxBaskets fSplitLevel"),
    of("Long64_t", "fEntries fFirstEntry fTotBytes fZipBytes"),
    of("TObjArray", "fBranches fLeaves fBaskets"),
    arrays("int", "fBasketBytes", "fMaxBaskets"),
    arrays("Long64_t", "fBasketEntry fBasketSeek", "fMaxBaskets"),
    of("TString", "fFileName"),
  ),
  TLeaf: define(
    2,
    0x6d1e8152,
    ["TNamed"],
    of("int", { fLen: 1, fLenType: 0, fOffset: 0 }),
    of("bool", "fIsRange fIsUnsigned"),
    pointer("TLeaf", "fLeafCount"),
  ),
  TLeafB: leaf(0x0f1e4b5e, "char"),
  TLeafS: leaf(0x150ceecf, "short"),
  TLeafI: leaf(0x7e6aae19, "int"),
  TLeafL: leaf(0xde320862, "Long64_t"),
  TLeafF: leaf(0x3add9d72, "float"),
  TLeafD: leaf(0x118e8776, "double"),

  TAttAxis: define(
    4,
    0x5c6fff3e,
    [],
    of("int", { fNdivisions: 510 }),
    of("short", { fAxisColor: 1, fLabelColor: 1, fLabelFont: HELVETICA }),
    of("float", { fLabelOffset: 0.005, fLabelSize: 0.035, fTickLength: 0.03, fTitleOffset: 1, fTitleSize: 0.035 }),
    of("short", { fTitleColor: 1, fTitleFont: HELVETICA }),
  ),
  TAxis: define(
    10,
    0x5a496e70,
    ["TNamed", "TAttAxis"],
    of("int", { fNbins: 1 }),
    of("double", { fXmin: 0, fXmax: 1 }),
    of("TArrayD", "fXbins"),
    of("int", "fFirst fLast"),
    of("unsigned short", "fBits2"),
    of("bool", "fTimeDisplay"),
    of("TString", "fTimeFormat"),
    pointer("THashList", "fLabels"),
    pointer("TList", "fModLabs"),
  ),
  TH1: define(
    8,
    0x1c3740c4,
    DRAWN,
    of("int", "fNcells"),
    of("TAxis", "fXaxis fYaxis fZaxis"),
    of("short", { fBarOffset: 0, fBarWidth: 1000 }),
    of("double", "fEntries fTsumw fTsumw2 fTsumwx fTsumwx2"),
    of("double", { fMaximum: UNSET, fMinimum: UNSET, fNormFactor: 0 }),
    of("TArrayD", "fContour fSumw2"),
    of("TString", "fOption"),
    of("TList", "fFunctions", "owned"),
    of("int", "fBufferSize"),
    arrays("double", "fBuffer", "fBufferSize"),
    of("TH1::EBinErrorOpt", "fBinStatErrOpt"),
    of("TH1::EStatOverflows", { fStatOverflows: 2 }),
  ),
  TH2: define(5, 0x0182347f, ["TH1"], of("double", { fScalefactor: 1, fTsumwy: 0, fTsumwy2: 0, fTsumwxy: 0 })),
  TH1D: define(3, 0xf9b1569f, ["TH1", "TArrayD"]),
  TH2D: define(4, 0x7fba82f0, ["TH2", "TArrayD"]),
};

const element = (version: number, ...members: Member[][]): RootClass =>
  define(version, 0, ["TStreamerElement"], ...members);

/** Classes that every reader knows, and no file describes. */
const KNOWN_CLASSES: Record<string, RootClass> = {
  TArrayD: define(1, 0x7139ef34, []),
  TStreamerInfo: define(
    9,
    0,
    ["TNamed"],
    of("unsigned int", "fCheckSum fClassVersion"),
    pointer("TObjArray", "fElements"),
  ),
  TStreamerElement: define(
    4,
    0,
    ["TNamed"],
    of("int", "fType fSize fArrayLength fArrayDim fMaxIndex0 fMaxIndex1 fMaxIndex2 fMaxIndex3 fMaxIndex4"),
    of("TString", "fTypeName"),
  ),
  TStreamerBase: element(3, of("int", "fBaseVersion")),
  TStreamerBasicType: element(2),
  TStreamerBasicPointer: element(2, of("int", "fCountVersion"), of("TString", "fCountName fCountClass")),
  TStreamerString: element(2),
  TStreamerObject: element(2),
  TStreamerObjectAny: element(2),
  TStreamerObjectPointer: element(2),
};

export const classOf = (name: string): RootClass => CLASSES[name] ?? KNOWN_CLASSES[name];

/** The members of its class and of that class's bases, by name. A collection or array has its content in `items`. */
export interface RootObject {
  class: string;
  [member: string]: unknown;
}
