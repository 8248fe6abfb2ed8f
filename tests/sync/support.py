import psycopg

from edge_face import sync_gallery


def run_sql(url, statement, *values):
    """The rows, if the statement returns any."""
    with psycopg.connect(url, autocommit=True, options="-c search_path=edge_face") as connection:
        cursor = connection.execute(statement, values or None)
        return cursor.fetchall() if cursor.description is not None else None


def count_rows(url, table):
    return run_sql(url, f"select count(*) from {table}")[0][0]


def sync_all(url, *galleries):
    """Returns the last report."""
    return [sync_gallery(gallery, url) for gallery in galleries][-1]


def read_server_state(url):
    """The server's counterpart of `read_state`."""
    return run_sql(
        url,
        """select people.uid, name, consent_note, consent_expiry::text, samples.uid, digest, is_them
           from people left join samples on person_uid = people.uid order by 1, 5""",
    )


def dump_server(postgres, url, *options):
    return postgres.run_program("pg_dump", "--clean", "--if-exists", *options, url)


def restore_server(postgres, url, dump):
    run_sql(url, "drop schema if exists edge_face cascade")
    postgres.run_program("psql", "-1", "-v", "ON_ERROR_STOP=1", url, stdin=dump)
