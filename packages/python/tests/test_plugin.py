"""The pytest plugin, on suites that run in a child process."""

import pytest

CRASH = '["sh", "-c", "echo ready; read x; kill -SEGV $$"]'


def test_each_test_has_its_own_baselines(pytester: pytest.Pytester) -> None:
    pytester.makepyfile(
        test_ui="""
        import os, pytest

        @pytest.mark.parametrize("word", ["one", "two", "failing"])
        def test_word(launch_app, word):
            app = launch_app(["cat"])
            app.type_text(word + os.environ.get("SUFFIX", ""))
            app.snapshot("typed", timeout=0.1)
            assert word != "failing"
        """
    )
    pytester.runpytest_subprocess("-k", "one").assert_outcomes(failed=1)
    pytester.runpytest_subprocess("--frameaudit-update", "-n", "2").assert_outcomes(
        passed=2, failed=1
    )
    assert len(list(pytester.path.glob("snapshots/test_ui/*/typed.80x24.txt"))) == 2
    pytester.runpytest_subprocess("-k", "not failing").assert_outcomes(passed=2)


def test_a_finding_fails_the_test_and_each_failure_has_the_screen(
    pytester: pytest.Pytester,
) -> None:
    pytester.makepyfile(
        f"""
        import pytest
        from frameaudit import launch

        @pytest.fixture
        def app():
            with launch({CRASH}) as app:
                yield app

        def test_own_app(launch_app):
            launch_app({CRASH}).run_steps("key enter", "sleep 1h")

        def test_fixture_app(app):
            app.run_steps("key enter", "sleep 1h")

        def test_plain_assertion(launch_app):
            assert launch_app({CRASH}).get_screen().cursor is None

        def test_plain_assertion_on_fixture_app(app):
            assert app.get_screen().cursor is None
        """
    )
    result = pytester.runpytest_subprocess("-n", "2", "--tb=short", "-rN")
    result.assert_outcomes(failed=4)
    texts = ["error app-crashed", "| ready", "run directory: "]
    assert [result.stdout.str().count(text) for text in texts] == [2, 4, 4]


def test_an_app_of_a_module_fixture_outlives_each_test(pytester: pytest.Pytester) -> None:
    pytester.makepyfile(
        """
        import pytest

        @pytest.fixture(scope="module")
        def app(launch_app):
            app = launch_app(["cat"])
            yield app
            assert app.get_screen().rows[0] == "ab"

        @pytest.mark.parametrize("key", "ab")
        def test_key(app, key):
            app.press(key)
        """
    )
    pytester.runpytest_subprocess().assert_outcomes(passed=2)


def test_a_repeated_warning_is_printed_once(pytester: pytest.Pytester) -> None:
    pytester.makepyfile(
        r"""
        import pytest

        @pytest.mark.parametrize("index", range(3))
        def test_faint_text(launch_app, index):
            script = r"printf '\033[38;2;20;20;20;48;2;22;22;22mfaint words\033[m'; exec cat"
            launch_app(["sh", "-c", script]).press("a")
        """
    )
    result = pytester.runpytest_subprocess("-n", "2")
    result.assert_outcomes(passed=3)
    assert result.stdout.str().count("low-contrast") == 1
