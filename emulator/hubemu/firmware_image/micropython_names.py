"""The names that MicroPython 1.29 has, as `dir` lists them on its unix port."""

# ruff: noqa: SIM905

BUILTINS = frozenset(
    """ArithmeticError AssertionError AttributeError BaseException EOFError Ellipsis Exception
    GeneratorExit ImportError IndentationError IndexError KeyError KeyboardInterrupt LookupError
    MemoryError NameError NotImplemented NotImplementedError OSError OverflowError RuntimeError
    StopAsyncIteration StopIteration SyntaxError SystemExit TypeError UnicodeError ValueError
    ZeroDivisionError __import__ __name__ abs all any bin bool bytearray bytes callable chr
    classmethod compile complex delattr dict dir divmod enumerate eval exec filter float frozenset
    getattr globals hasattr hash help hex id input int isinstance issubclass iter len list locals
    map max memoryview min next object oct open ord pow print property range repr reversed round
    set setattr slice sorted staticmethod str sum super tuple type zip""".split()
)

_TEXT = """center count endswith find format index isalpha isdigit islower isspace isupper join
    lower lstrip partition replace rfind rindex rpartition rsplit rstrip split splitlines
    startswith strip upper"""
_SET = "copy difference intersection isdisjoint issubset issuperset symmetric_difference union"
_METHODS = {
    str: f"{_TEXT} encode",
    bytes: f"{_TEXT} decode fromhex hex",
    bytearray: f"{_TEXT} decode fromhex hex append extend",
    memoryview: "hex",
    int: "from_bytes to_bytes",
    float: "",
    list: "append clear copy count extend index insert pop remove reverse sort",
    tuple: "count index",
    dict: "clear copy fromkeys get items keys pop popitem setdefault update values",
    frozenset: _SET,
    set: f"""{_SET} add clear difference_update discard intersection_update pop remove
        symmetric_difference_update update""",
}
METHODS = {sort.__name__: frozenset(names.split()) for sort, names in _METHODS.items()}
# By type, those that only CPython has.
MISSING_METHODS = {
    sort.__name__: frozenset(name for name in dir(sort) if name[0] != "_") - METHODS[sort.__name__]
    for sort in _METHODS
}

_MODULES = {
    "array": "array",
    "asyncio": """CancelledError Event Lock StreamReader StreamWriter Task TimeoutError create_task
        current_task gather get_event_loop new_event_loop open_connection run sleep start_server
        wait_for""",
    "binascii": "a2b_base64 b2a_base64 crc32 hexlify unhexlify",
    "builtins": " ".join(BUILTINS),
    "cmath": "cos e exp log log10 phase pi polar rect sin sqrt",
    "collections": "OrderedDict deque namedtuple",
    "errno": """EACCES EADDRINUSE EAGAIN EALREADY EBADF ECONNABORTED ECONNREFUSED ECONNRESET EEXIST
        EHOSTUNREACH EINPROGRESS EINVAL EIO EISDIR ENOBUFS ENODEV ENOENT ENOMEM ENOTCONN EOPNOTSUPP
        EPERM ETIMEDOUT errorcode""",
    "gc": "collect disable enable isenabled",
    "hashlib": "md5 sha1 sha256",
    "heapq": "heapify heappop heappush",
    "io": "BytesIO IOBase StringIO open",
    "json": "dump dumps load loads",
    "math": """acos acosh asin asinh atan atan2 atanh ceil copysign cos cosh degrees e erf erfc exp
        expm1 fabs factorial floor fmod frexp gamma inf isclose isfinite isinf isnan ldexp lgamma
        log log10 log2 modf nan pi pow radians sin sinh sqrt tan tanh tau trunc""",
    "os": "chdir getcwd listdir mkdir remove rename rmdir sep stat statvfs unlink urandom",
    "platform": "libc_ver platform python_compiler",
    "random": "choice getrandbits randint random randrange seed uniform",
    "re": "compile match search sub",
    "select": "POLLERR POLLHUP POLLIN POLLOUT poll",
    "socket": """AF_INET AF_INET6 SOCK_DGRAM SOCK_RAW SOCK_STREAM SOL_SOCKET SO_BROADCAST
        SO_REUSEADDR getaddrinfo inet_ntop inet_pton socket""",
    "ssl": """CERT_NONE CERT_OPTIONAL CERT_REQUIRED PROTOCOL_TLS_CLIENT PROTOCOL_TLS_SERVER
        SSLContext""",
    "struct": "calcsize pack pack_into unpack unpack_from",
    "sys": """argv byteorder exc_info exit implementation maxsize modules path platform stderr stdin
        stdout version version_info""",
    "time": "gmtime localtime mktime sleep time time_ns",
}
# Only what CPython has too, since that is what runs the firmware here.
MODULES = {module: frozenset(names.split()) for module, names in _MODULES.items()}
