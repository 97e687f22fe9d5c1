"""The small tables of a standard lecture on classification."""

import pandas as pd


def _table(names, text):
    table = pd.DataFrame([row.split(",") for row in text.split()], columns=[*names, "class"])
    return table[names], table["class"]


def weather():
    return _table(
        ["outlook", "temperature", "humidity", "windy"],
        """sunny,hot,high,f,N sunny,hot,high,t,N overcast,hot,high,f,P rain,mild,high,f,P
        rain,cool,normal,f,P rain,cool,normal,t,N overcast,cool,normal,t,P sunny,mild,high,f,N
        sunny,cool,normal,f,P rain,mild,normal,f,P sunny,mild,normal,t,P overcast,mild,high,t,P
        overcast,hot,normal,f,P rain,mild,high,t,N""",
    )


def loans():
    return _table(
        ["city", "children", "income"],
        """Delhi,many,medium,defaults Delhi,many,low,defaults
        Delhi,few,medium,pays Delhi,few,high,pays""",
    )


def cards():
    return _table(
        ["income", "credit"],
        """very_high,excellent,authorize high,good,authorize medium,excellent,authorize
        high,good,authorize very_high,good,authorize medium,excellent,authorize
        high,bad,request_id medium,bad,request_id high,bad,reject low,bad,call_police""",
    )


def row(X, *values):
    return pd.DataFrame([values], columns=X.columns)
