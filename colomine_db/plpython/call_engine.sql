CREATE OR REPLACE FUNCTION colomine.call_engine(function_name text, arguments json)
RETURNS SETOF json
-- No SET search_path: a source names the caller's tables.
LANGUAGE plpython3u VOLATILE SECURITY INVOKER
AS $python$
import sys
folder = @engine_path@
if folder and "colomine_db" not in sys.modules:
    sys.path.insert(0, folder)
import colomine_db
# Before any other import: the files of the version in memory may be gone.
if colomine_db.__version__ != @version@ or not colomine_db.__file__.startswith(folder or ""):
    plpy.error("this connection holds another version of Colomine than the database", sqlstate="55000",
               hint="Connect again. If that does not help, run: colomine upgrade")
from colomine_db.analyses import backend
return backend.call(plpy, function_name, arguments)
$python$;

COMMENT ON FUNCTION colomine.call_engine IS
'Internal. Runs one function in the engine, and returns its result as chunks of JSON.';
